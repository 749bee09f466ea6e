/*
 * Finds the submodules that can be checked out from what is on this machine. Their names and paths
 * are anybody's or a task's words, and can lead only to a git directory that is part of the source.
 */
#pragma once

#include "worktree/worktree.h"

/*
 * Gives the worktree its submodules: those of its base at the commits recorded there, or with
 * `as_checked_out` those of the source's checkout as they are now. `missing` gets the paths of the
 * ones that the source has set up, but not in its git directory or without that commit.
 */
int submodules_survey(struct worktree *worktree, bool as_checked_out, strings *missing,
		      struct error *err);
/* Whether the source's checkout has this very submodule in that place. */
bool submodule_is_checked_out(const struct worktree *submodule);
