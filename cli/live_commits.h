/* The user's commits in checkouts of a running task: see worktree/host/live_branches.h. */
#pragma once

#include "cli/review.h"

/*
 * Names those that neither the task's work nor HEAD has, as they are or cherry-picked. With
 * `to_merge` it fails if there are any.
 */
int live_commits_check(const struct review *review, bool to_merge, struct error *err);
