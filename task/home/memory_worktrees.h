/*
 * `git worktree add /tmp/fix` puts a worktree in memory, where its uncommitted changes would end
 * with the task; as they would in a writable image. Each such worktree is copied into the kept
 * home, and git's note of its place is changed to match. From there it is saved like any other, and
 * is there on --resume.
 */
#pragma once

#include "task/home/scratch_view.h"
#include "task/record.h"
#include "worktree/worktree.h"

struct memory_worktrees {
	const struct task *task;
	const struct worktree *git; /* NULL if the task has no repository */
	const struct mount_plan *plan;
	scratch_view view;
	/* Of all copies. Hard links, or many notes of one folder, could make them any size. */
	int64_t bytes_most;
};

/* Once the task's processes are gone. Fails if one could not be copied, after trying them all. */
int memory_worktrees_keep(const struct memory_worktrees *request, struct error *err);
