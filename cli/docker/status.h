/* How a task stands, in the terms of Docker's `State`. */
#pragma once

#include "task/listing.h"

/* "created", "running", "paused", "restarting", "exited" or "dead". */
const char *container_state(const struct task_row *task);
/* Docker's `Running`, which a paused or restarting container is too. */
bool container_is_up(const struct task_row *task);
int container_exit_code(const struct task_row *task);
