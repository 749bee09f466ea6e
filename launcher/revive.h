/* Gives a task that the reaper has slimmed its checkout back, from its branch. */
#pragma once

#include "core/policy.h"
#include "core/task.h"
#include "worktree/worktree.h"

/*
 * For a task whose lock the caller holds. `worktree` comes in as its journal has it. The output
 * stays where it is, and if this fails or is killed, the task is as slim as before.
 */
int revive(struct task *task, const struct policy *policy, struct worktree *worktree,
	   struct error *err);
