/*
 * The task's home is the folder TASK_HOME in the task's folder, so that it outlasts the run. What
 * is shared beneath the home needs mount points in it. The journal lists those that cordon made,
 * and they are removed when the run ends: what stays is the task's own.
 *
 * From its first run on the home is hostile, and no link in it is ever followed.
 */
#pragma once

#include "launcher/plan.h"
#include "policy/plan/mounts.h"
#include "task/record.h"
#include "worktree/host/leaks.h"

/*
 * Before the walls go up: makes the home, and moves aside what an earlier run left where a mount
 * has to go. Notes its path inside. Does nothing if the finished `plan` keeps no home.
 */
int home_prepare(struct task *task, const struct mount_plan *plan, struct error *err);
/*
 * Once the task is gone, however it ended, for its `folder`; or for a layer with a copy of its
 * home. It names what it deletes, and may be called again.
 */
void home_settle(int folder, const char *name, home_points points, const char *whose);
/* That part of it which leaves the credentials. */
void home_remove_points(int folder, const char *name, home_points points);
/*
 * Tools write a token that they are given into their settings and logs, as `git config --global`
 * and `npm config set` do, which would leave a delivered secret on the disk. Once the task is gone,
 * this deletes and names each such file. Output that has one of the values is only named.
 */
void home_secrets_remove(int folder, const char *name, sought_list sought, const char *whose);
/* Where a task with a writable root has its home, or NULL. */
const char *home_in_root(const struct plan *plan);
/* Both, for that home among a layer's changes to an image. */
void home_settle_in_root(int layer, const char *home, sought_list sought);
