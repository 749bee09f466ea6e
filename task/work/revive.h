/* Gives a task that the reaper has slimmed its checkout back, from its branch. */
#pragma once

#include "policy/policy.h"
#include "task/record.h"
#include "task/work/inventory.h"
#include "worktree/worktree.h"

/* Whether a new checkout would leave that output as it is, and git would still ignore it. */
bool revive_is_possible(const json_t *findings, const struct inventory *inventory);

/*
 * For a task whose lock the caller holds. `worktree` comes in as its journal has it. The output
 * stays where it is, and if this fails or is killed, the task is as slim as before.
 */
int revive(struct task *task, const struct policy *policy, struct worktree *worktree,
	   struct error *err);
