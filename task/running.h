/* For commands that treat a running task in one way, and one that has ended in another. */
#pragma once

#include "task/record.h"

/*
 * Waits for a task that is starting, being saved or otherwise busy. Returns 1 if its command runs,
 * and 0 if no process has the task. It does not take the lock.
 */
int task_await_running(struct task *task, struct error *err);
/* After that has returned 1. */
bool task_still_runs(const struct task *task);
