/* The git job that runs one of the user's filters or merge drivers, inside its sandbox. */
#pragma once

#include "mounts/plan.h"
#include "worktree/host/replay.h"

/* The inputs of question N are N.0 to N.2. Its result is N.1, and its standard error N.err. */
#define INNER_DRIVER_FILES INNER_RUNTIME "/files"

struct driver_outcome {
	uint8_t status;
	uint8_t sought_history; /* by then; it finds none, and may not notice */
};

/* For a `struct job`. Writes an outcome for each of the `questions` to `outcomes`. */
int driver_job_main(const void *asked, int outcomes);
