/* The lists of object names, revisions and lines that git deals in. */
#pragma once

#include "common/program.h"
#include "worktree/worktree.h"

/* Of objects or refs. False if either is NULL. */
bool same_name(const char *one, const char *other);
const char *first_word(const char *line);
/* Of an entry of an index or tree: what follows the tab. */
const char *entry_path(const char *entry);
/* Adds the name of an object that the line starts with, if it does. */
void add_leading_object(strings *objects, const struct repository *source, const char *line);
/* Whether one of the `patterns`, which end with NULL, matches. `flags` are for fnmatch(). */
bool matches_any(const char *const *patterns, const char *text, int flags);
/* Whether one of the items matches, as by name_matches(). */
bool list_has_match(strings items, const char *patterns);

/* Empty for NULL. */
strings list_of(const char *item);
/* Empty if the file cannot be read, or has over `most` bytes. */
strings list_from_file(const char *path, size_t most, char separator);
/* The texts among the values of a JSON object, such as the objects of refs. */
strings list_values(const json_t *object);
/* A new list: `tips`, and "^OBJECT" for each of `excluded`. */
strings list_excluding(strings tips, strings excluded);
/* Those of `items` that `sorted` has, and those that it lacks. */
strings list_among(strings items, strings sorted);
strings list_without(strings items, strings sorted);
/* That git, with `lines` as its input. */
struct program git_given(struct program git, strings lines);
/* Of lines "COMMIT PARENT...", the commits that are no other's parent. */
strings list_newest(strings lines);
