/*
 * The branches that `cordon checkout` makes for a running task. The task's own cannot serve: its
 * save moves that, and would have to go elsewhere if it were checked out. A detached HEAD would let
 * git drop what the user commits there.
 *
 * Each is named cordon/NAME@COMMIT, after the commit that it began at. So the name alone tells
 * which commits on it are the user's.
 */
#pragma once

#include "cli/review.h"

/* A name that is free, for the review's commit. */
const char *live_branch_name(const struct review *review);
/* Whether one of the task's is checked out in that folder. */
bool live_branch_is_in(const struct review *review, const char *top);
/*
 * Names the user's commits there that neither the task's work nor HEAD has, as they are or
 * cherry-picked. With `to_merge` it fails if there are any.
 */
int live_branches_check(const struct review *review, bool to_merge, struct error *err);
/* Deletes those of any task that the user has not moved, and no longer has checked out. */
void live_branches_tidy(const struct repository *source);
