/*
 * What becomes of a finished task's folder. Each of these goes by task/work/inventory.h, and needs
 * the task's lock.
 */
#pragma once

#include "task/staleness.h"
#include "task/work/inventory.h"

/* Deletes or slims one that is TASK_EXPIRED, or leaves it, and says which in `verdict`. */
int retention_age(struct task *task, bool dry, enum task_verdict *verdict, struct error *err);
/* Unless that would lose work, and `force` is not set. It names the output that goes. */
int retention_remove(struct task *task, bool force, bool *was_forced, struct error *err);
/* All of that but the deleting, which needs the `inventory`. */
int retention_release(struct task *task, bool force, bool *was_forced, struct inventory *inventory,
		      struct error *err);
