/*
 * What the job of a filter or merge driver sees: the system and the toolchains on PATH, as a task
 * does, and in the checkout's place the files of HEAD with an empty git directory. So it has no
 * file of the task's but its inputs, no history and no key.
 *
 * A few programs are known to run nothing that they read. They get no files at all, and instead the
 * part of the git directory that they need.
 */
#pragma once

#include "policy/plan/plan.h"
#include "worktree/host/rehearsal.h"

/* Makes the job's folders, and its plan. `files` is shown at INNER_DRIVER_FILES. */
int driver_view_plan(const struct rehearsal *rehearsal, const struct question *question,
		     const char *files, struct plan *plan, struct error *err);
bool driver_view_is_known(const char *command);
