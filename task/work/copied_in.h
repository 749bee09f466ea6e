/*
 * What `cordon cp` has put into a task after its end. Where that is on no branch it counts as
 * output, even in a place that is otherwise rebuildable or a tool's, so it never goes unnamed.
 */
#pragma once

#include "task/record.h"

/* `path` is relative to the task's folder. For a folder, `source` is the one that is copied. */
int copied_in_note(const struct task *task, const char *path, const char *source,
		   struct error *err);
/* Those paths, sorted. Each stands for all that is below it. */
strings copied_in_list(const struct task *task);
