/* A task's work, once its command has ended. The supervisor and the reaper both end here. */
#pragma once

#include "task/record.h"
#include "task/work/inventory.h"
#include "worktree/worktree.h"

/*
 * Ends a task whose lock the caller holds and whose processes are gone: brings its work home, says
 * where that is, marks it finished, and deletes its folder if --rm asked for that. A task that
 * was never fully checked out has no work and is deleted. If the work cannot be saved, the folder
 * stays. Only its supervisor knows what secrets are `sought`.
 */
int work_conclude(struct task *task, sought_list sought, struct error *err);
/* Once its processes are gone: puts back any folder that init was making renamable. */
void work_undo_moves(const struct task *task);
/* That, and deletes its changes to an image, and settles its home. */
void work_tidy(const struct task *task);
/* Whether it got far enough to have any work. */
bool work_may_exist(const struct task *task);
/* Takes the task's lock. Fails if it is running. */
int work_claim(struct task *task, struct error *err);
/* After that: if its supervisor was killed, its last processes may still be writing. */
int work_end_writers(const struct task *task, struct error *err);
/* Of a ref as the journal names it. */
const char *work_full_ref(const char *ref);
/* The task's worktree as its journal has it. Fails for a task that ran in place. */
int work_recall(const struct task *task, struct worktree *worktree, struct error *err);
/* Zeroed for one that began with no snapshot. */
struct underlay work_underlay(const struct task *task);
/* Deletes the task, and names the output that goes with it. */
int work_delete(struct task *task, const struct inventory *inventory, struct error *err);
/* Gives back what it has outside its folder: its pin, its limits, its place in a checkout. */
void work_let_go(struct task *task);
/* Deletes the task's folder and its pin, whatever work is in it. */
int work_discard(struct task *task, struct error *err);
