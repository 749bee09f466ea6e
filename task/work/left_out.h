/* The note of how many uncommitted changes a new worktree lacks. Counting looks at every file. */
#pragma once

#include "common/child.h"
#include "worktree/worktree.h"

/* Zeroed, it has none to tell of. */
struct left_out {
	size_t count;
	struct child counter;
	size_t *counted; /* by that child, in memory that it shares */
};

/* Adds those of one part. Only a signal makes it fail: it is for a note. */
int left_out_count(struct left_out *changes, const struct worktree *part, strings withheld,
		   struct error *err);
/* Has a child count those of all parts, beside a task that needs no checkout to hide the time. */
void left_out_count_aside(struct left_out *changes, const struct worktree *worktree,
			  strings withheld);
/* It waits for that child. */
void left_out_tell(struct left_out *changes);
