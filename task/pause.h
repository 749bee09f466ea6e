/*
 * Stops every thread of a task, from outside and with no cgroup, by tracing it. Unlike SIGSTOP, no
 * signal undoes that, and no shell inside takes its job for suspended. The task goes on when the
 * tracer ends, so call these in a process that is made for the purpose.
 */
#pragma once

#include "task/process_list.h"

/* All that descend from `init`. `threads` has those that were stopped, also after a failure. */
int pause_task(pid_t init, pid_list *threads, struct error *err);
/* Fails if one of them has something at or below `path` open, mapped or as its current folder. */
int pause_check_holders(pid_list threads, const char *path, struct error *err);
