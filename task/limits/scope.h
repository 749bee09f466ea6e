/*
 * A cgroup from systemd, for a caller whose own is systemd's to manage: a transient, delegated
 * scope. busctl does the asking, so that no launch has to load a library for it.
 *
 * Only the task goes there. The supervisor stays where it was, so whatever stops the caller's unit
 * still ends the task. A scope lasts only while it has a process, so a scope holder waits in it:
 * from before init exists until the counts have been read, or the supervisor is gone.
 */
#pragma once

#include "task/record.h"

/* Where a cgroup is, among the units of the manager that the caller can ask. Either can be NULL. */
struct placement {
	const char *slice;
	const char *unit;
};

struct placement systemd_placement(const char *folder, bool is_root);
bool systemd_is_running(void);
/* For a cgroup that the caller may write to: whether systemd leaves what is beneath it alone. */
bool systemd_has_delegated(const char *folder);

/* Starts the task's scope, and fails if a limit on the caller's cgroup `own` would not hold there.
 */
int scope_start(struct task *task, const char *own, const char **scope, struct error *err);
/* Moves init to the cgroup `folder`, which is directly beneath the scope. */
int scope_enter(const char *scope, const char *folder, pid_t init, struct error *err);
/* Ends the scope holder, whereupon systemd removes the scope. */
int scope_release(const struct task *task, struct error *err);
