/* Going on in the worktree of a task that has ended. */
#pragma once

#include "task/record.h"
#include "worktree/worktree.h"

/* Takes the task's lock, recalls its worktree and clears git's stale locks. Its work is unchanged.
 */
int reopen_claim(const struct state *state, const char *name, struct task *task,
		 struct worktree *worktree, struct error *err);
/* For a command that never started: the journal says again what it said before. */
int reopen_undo(struct task *task, const struct worktree *worktree, struct error *err);
