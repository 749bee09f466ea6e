/*
 * A container, like any task with --guarded-bind, is removed, or starts again with other mounts,
 * whatever it has had moved aside. So that goes to a task of its own, which never runs: it has the
 * files, and knows where they are from.
 */
#pragma once

#include "task/record.h"

/*
 * Returns the name of the task that has the files now, which is `task` itself if they cannot be
 * handed over. `moved` are their paths, for the journal.
 */
const char *holder_take_aside(const struct task *task, strings moved);
bool task_is_holder(const struct task_record *record);
