/*
 * What becomes of a finished task's folder. Each of these goes by task/work/inventory.h, and needs
 * the task's lock.
 */
#pragma once

#include "reaper/reaper.h"

/* What the reaper does with tasks. */
extern const struct task_handlers task_handlers;

/* Unless that would lose work, and `force` is not set. It names the output that goes. */
int retention_remove(struct task *task, bool force, bool *was_forced, struct error *err);
