/* Confined: turns the files that a task left in its worktree into a tree. */
#pragma once

#include "worktree/worktree.h"

struct leftovers {
	const char *tree;
	/* The tree that was staged, if it has a version of some file that is nowhere else. */
	const char *staged_tree;
	/*
	 * What could not be put into a tree, so that the task's folder is the only place that has
	 * it.
	 */
	const char *left_behind;
};

/* `parent` is the commit that the task ended on, or NULL. */
int leftovers_gather(const struct worktree *worktree, const char *parent,
		     struct leftovers *leftovers, struct error *err);
