/* Gives a task that the reaper has slimmed its checkout back, from its branch. */
#pragma once

#include "task/run.h"
#include "task/work/inventory.h"

/*
 * Whether a new checkout would leave that output as it is, and git would still ignore it. What an
 * earlier task's snapshot gave could not be made again.
 */
bool revive_is_possible(const struct task *task, const json_t *findings,
			const struct inventory *inventory);
/* For a task that is slimmed: it needs no layer from now on. */
int revive_leave_snapshot(struct task *task, struct error *err);

/*
 * For a run that holds its task's lock, and has the worktree as the journal has it. The output
 * stays where it is, and if this fails or is killed, the task is as slim as before.
 */
int revive(struct run *run, struct error *err);
