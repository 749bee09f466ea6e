/* Gives a new task its worktree: what to make it from, and then the making. */
#pragma once

#include "common/state.h"
#include "policy/policy.h"
#include "worktree/worktree.h"

void checkout_apply_policy(struct worktree *worktree, const struct policy *policy);
/* Reads the source and its submodules, and changes nothing. */
int checkout_survey(struct worktree *worktree, const struct policy *policy, const char *from,
		    struct error *err);
int checkout_worktree(const struct worktree *worktree, const struct policy *policy, bool quiet,
		      const struct state *state, struct error *err);
/* For every run, in place and resumed too. `worktree` is NULL if the task has no git directory. */
int checkout_hooks(const struct worktree *worktree, const struct policy *policy,
		   const struct state *state, struct error *err);
