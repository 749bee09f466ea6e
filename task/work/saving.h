/* Saves a task's work, takes stock of what stays in its folder, and records and tells both. */
#pragma once

#include "task/work/inventory.h"
#include "worktree/host/leaks.h"

/* Fails if any of the work could not be saved. What is saved already is only taken stock of. */
int saving_attempt(struct task *task, sought_list sought, struct inventory *inventory,
		   struct error *err);
/* Whether --rm takes the task away now. */
bool saving_ends_task(const struct task *task, const struct inventory *inventory);

/*
 * For a finished task whose lock the caller holds: its inventory, and the findings for that, which
 * the caller frees. If they are missing or outdated, the folder is compared with the source again.
 */
int saving_compare(struct task *task, json_t **findings, struct inventory *inventory,
		   struct error *err);
/* The findings as far as they are known, with no look at the folder. */
json_t *saving_known_findings(const struct task *task);
