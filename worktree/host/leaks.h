/* Looks in a task's work for the values of the secrets that it was given, and warns of each find.
 */
#pragma once

#include "base/pool.h"

#include <stdint.h>

/* For a search that changes files. A shorter value, such as "postgres", may be there by chance. */
enum { SOUGHT_TOKEN_LEAST = 12 };

struct sought {
	const char *name;
	strings tokens;		/* any of which gives it away */
	strings places;		/* where it has been found */
	const char *unsearched; /* why it may be elsewhere too, or NULL */
};

typedef LIST(struct sought) sought_list;

struct worktree;

/* In the objects that `tips` lead to and no ref of the source does yet. */
void leaks_in_objects(const struct worktree *worktree, strings tips);
/* In the files below `top` that have changed since then, by the calendar. */
void leaks_in_files(sought_list sought, const char *top, int64_t since);
