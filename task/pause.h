/*
 * Stops every thread of a task, from outside and with no cgroup, by tracing it. Unlike SIGSTOP, no
 * signal undoes that, and no shell inside takes its job for suspended. The task goes on when the
 * tracer ends, so call these in a process that is made for the purpose.
 */
#pragma once

#include "task/process_list.h"

/*
 * All that descend from `init`. `threads` has those that were stopped, also after a failure.
 * `folder` is the task's. If pause_for_long() has stopped them already, that pause is borrowed: it
 * lasts at least as long as this process.
 */
int pause_task(const char *folder, pid_t init, pid_list *threads, struct error *err);
/* For a pause that the user has asked for. Returns a descriptor, which must stay open. */
int pause_for_long(const char *folder, pid_t init, struct error *err);
/* With that descriptor, last of all. */
void pause_await_borrowers(int lock);
/* Fails if one of them has something at or below `path` open, mapped or as its current folder. */
int pause_check_holders(pid_list threads, const char *path, struct error *err);
