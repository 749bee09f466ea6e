/*
 * In place: brings the user's HEAD and index to where the task left its own, so that they fit the
 * files again. Of the branches that exist, only the one that the task began on can move, and
 * those that the user's rebase was about.
 */
#pragma once

#include "worktree/host/refs.h"
#include "worktree/in_place/conflicts.h"

/* As in the manifest. Each can be NULL. */
struct ending_in_place {
	const char *on;
	const char *left;
	struct index_trees began;
	struct index_trees staged;
	const json_t *refs; /* checked */
	bool is_altered; /* its commit stands in for the task's, so is not for the user's branch */
};

/* A bisection is no operation that a task can take over: what it finds out cannot be checked. */
bool follow_is_bisecting(const char *git_dir);
/* Where the checkout cannot follow, the work goes to the task's own branch. */
int follow_in_place(const struct worktree *worktree, const struct ending_in_place *ending,
		    struct saved_work *saved, struct error *err);
