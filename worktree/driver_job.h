/* The git job that runs one of the user's filters or merge drivers, inside its sandbox. */
#pragma once

#include "mounts/plan.h"
#include "worktree/replay.h"

/* The inputs of question N are N.0 to N.2. Its result is N.1, and its standard error N.err. */
#define INNER_DRIVER_FILES INNER_RUNTIME "/files"

/* For a `struct job`. Writes the exit status of each of the `questions` to `statuses`, as a byte.
 */
int driver_job_main(const void *asked, int statuses);
