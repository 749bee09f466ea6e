/* Loads system call filters: cordon's, which were compiled when it was built, and a user's. */
#pragma once

#include "base/error.h"

#include <stddef.h>

enum syscall_filter {
	FILTER_TASK,
	FILTER_ROOT_TASK,	  /* also refuses setuid and setgid modes, see rules.c */
	FILTER_NESTING_TASK,	  /* allows user namespaces, but no mount in them */
	FILTER_NESTING_ROOT_TASK, /* also refuses what would be a real file capability */
	/* Those two for a task that is uid 0. They leave chmod to FILTER_MODES. */
	FILTER_ROOT_INSTALLER,
	FILTER_NESTING_ROOT_INSTALLER,
	FILTER_FAKE_CHOWN, /* on top of any of them, for a task that is uid 0: chown succeeds */
	/* One of these can go on top too, and hands calls to init (see listener.h). */
	FILTER_MODES,
	FILTER_RENAMES,
	FILTER_MODES_AND_RENAMES,
	FILTER_PROXY,
	FILTER_BROKERS_PROXY, /* may also hand connections over */
	FILTER_RESOLVER,
	FILTER_BROKER,
	FILTER_UNPACKER,
	FILTER_COPIER,
	FILTER_COUNT,
};

/* A user's further filter, compiled (policy/plan/profile.h). Zeroed, it is none. */
struct profile {
	const char *program;
	size_t size;
};

/* All need no_new_privs. The kernel runs every filter, and takes the harshest verdict. */
int syscall_filter_load(enum syscall_filter filter, struct error *err);
int profile_load(struct profile profile, struct error *err);
/*
 * Loads a filter that hands calls over, and returns its listener. A process can be under one
 * listener only, so inside some containers this loads nothing and returns -1.
 */
int syscall_filter_listen(enum syscall_filter filter);
