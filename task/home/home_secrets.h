/*
 * Tools write a token that they are given into their settings and logs, as `git config --global`
 * and `npm config set` do. In a kept home that would leave a delivered secret on the disk.
 */
#pragma once

#include "task/record.h"
#include "worktree/host/leaks.h"

/*
 * Once the task's processes are gone: deletes each file of the tools' state that has one of the
 * values, and names it. Output that has one is only named.
 */
void home_secrets_remove(const struct task *task, sought_list sought);
