/*
 * The task's home is the folder TASK_HOME in the task's folder, so that it outlasts the run. What
 * is shared beneath the home needs mount points in it. The journal lists those that cordon made,
 * and they are removed when the run ends: what stays is the task's own.
 *
 * From its first run on the home is hostile, and no link in it is ever followed.
 */
#pragma once

#include "policy/plan/mounts.h"
#include "task/record.h"

/*
 * Before the walls go up: makes the home, and moves aside what an earlier run left where a mount
 * has to go. Notes its path inside. Does nothing if the finished `plan` keeps no home.
 */
int home_prepare(struct task *task, const struct mount_plan *plan, struct error *err);
/* Once the task's processes are gone, however it ended. It names what it deletes, and may be
 * called again. */
void home_settle(const struct task *task);
