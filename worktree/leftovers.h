/* Confined: turns the files that a task left in its worktree into a tree. */
#pragma once

#include "worktree/worktree.h"

/*
 * `parent` is the commit that the task ended on, or NULL. `*left_behind` is set if something could
 * not be put into the tree, so that the task's folder is the only place that has it.
 */
int leftovers_write_tree(const struct worktree *worktree, const char *parent, const char **tree,
			 const char **left_behind, struct error *err);
