/*
 * Which set-up's snapshot a task may start from.
 *
 * It ran the code of its commit, so it serves only that commit's descendants, whose tasks run that
 * code anyway. What a set-up builds is not reviewed, though, as a commit is before it is merged. So
 * one that was made off the default branch is dropped once its commit is on it. Where no branch is
 * known to be the default, that cannot be seen, and a snapshot serves its own commit alone.
 */
#pragma once

#include "policy/plan/workspace.h"
#include "store/images/image.h"
#include "store/snapshots/snapshot.h"

/* All but the commit that a set-up's result depends on. `policy` is policy_for_setup(). */
int setup_key(const struct policy *policy, const struct state *state,
	      const struct worktree *worktree, const struct image *image, const char **key,
	      struct error *err);
/* Returns whether there is one for that key and the worktree's base. It is then held. */
bool setup_find(const struct policy *policy, const struct state *state,
		const struct worktree *worktree, const char *key, struct snapshot_record *record);
/* The default branch, if the worktree's base is on it; else NULL. */
const char *setup_default_branch(const struct worktree *worktree);
/* Whether it was made off the default branch, and that has its commit by now. */
bool setup_is_merged(const struct snapshot_record *record);
/* Says so of each --setup-key that the base has no file for. */
void setup_check_patterns(const struct policy *policy, const struct worktree *worktree);
