/* git, as the confined processes run it. */
#pragma once

#include "common/program.h"

/* With no configuration but the git directory's own. */
struct program confined_git(const char *const *arguments);
/* program_run(), with an eye on the disk for confined_git_check_room(). */
int confined_git_execute(const struct program *git, struct program_result *result,
			 struct error *err);
/* Runs it and gives its output, trimmed. `output` may be NULL. */
int confined_git_run(const char *const *arguments, const char **output, struct error *err);
/* The same, as a list that git separated with `separator`. */
int confined_git_list(const char *const *arguments, char separator, strings *items,
		      struct error *err);
/* The first line of the output, or NULL if git failed or said nothing. */
const char *confined_git_ask(const char *const *arguments);
/* Gives it `items` as input, each ended by a NUL. With none, it is not run. */
int confined_git_feed(const char *const *arguments, strings items, struct error *err);
/* Gives it `revisions` as input, one a line, and lists the lines of its output. */
int confined_git_walk(const char *const *arguments, strings revisions, strings *lines,
		      struct error *err);
/* The object of that type that `name` leads to, or NULL. `name` may be NULL too. */
const char *confined_git_object(const char *name, const char *type);
/* Of lines "COMMIT PARENT...", the commits that are no other's parent. */
strings confined_git_newest(strings lines);
/* The paths that differ between two trees or commits. `from` may be NULL for nothing. */
int confined_git_changes(const char *from, const char *to, strings *paths, struct error *err);

/* For the commits that git makes from now on, in seconds. */
int confined_git_set_date(int64_t date, struct error *err);
/* The folder that git works in, and the index that it uses. */
const char *confined_git_folder(void);
const char *confined_git_index(void);

/* git leaves an unfinished object behind whenever the disk fills up. */
void confined_git_clear_unfinished(void);
/*
 * Fails if the disk was full when some git failed. A step that may fail for the task's own fault
 * must not pass over a full disk in the same way.
 */
int confined_git_check_room(struct error *err);
