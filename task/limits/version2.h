/*
 * Version 2: one cgroup, beneath the caller's if that is the caller's to divide, and else in a
 * scope that systemd is asked for (scope.h).
 *
 * A cgroup that holds processes cannot hand controllers down. So its processes wait in a child,
 * cordon-callers, for as long as there is a task beside that; the last task to go puts them back.
 * They never leave the cgroup's limits.
 */
#pragma once

#include "task/limits/limits.h"

int version2_prepare(struct limits *limits, struct task *task, struct error *err);
/* Once the task's own cgroup is gone. */
int version2_release(const struct task *task, struct error *err);
