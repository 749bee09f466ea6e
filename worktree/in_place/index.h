/* In place: makes the changes in the user's index that the task made in its own. */
#pragma once

#include "worktree/worktree.h"

/*
 * `entries` are as conflicts_as_entries() gives them, from the tree `began` (NULL for none). Where
 * the user has staged something since, that stays, and `contested` gets the path.
 */
int index_follow(const struct worktree *worktree, const char *began, strings entries,
		 strings *contested, struct error *err);
