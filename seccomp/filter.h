/* Loads one of the system call filters, which were compiled when cordon was built. */
#pragma once

#include "base/error.h"

enum syscall_filter {
	FILTER_TASK,
	FILTER_ROOT_TASK,    /* also refuses setuid and setgid modes, which an idmapped mount makes
				real */
	FILTER_NESTING_TASK, /* allows user namespaces, but no mount in them */
	FILTER_NESTING_ROOT_TASK, /* also refuses what would be a real file capability */
	/* Those two for a task that is uid 0, where chmod goes to init (see plain_modes.h). */
	FILTER_ROOT_INSTALLER,
	FILTER_NESTING_ROOT_INSTALLER,
	FILTER_FAKE_CHOWN, /* on top of any of them, for a task that is uid 0: chown succeeds */
	FILTER_PROXY,
	FILTER_BROKERS_PROXY, /* may also hand connections over */
	FILTER_RESOLVER,
	FILTER_BROKER,
	FILTER_UNPACKER,
	FILTER_COUNT,
};

/* Needs no_new_privs. */
int syscall_filter_load(enum syscall_filter filter, struct error *err);
/*
 * For a filter that hands calls over. A process can be under one listener only, so inside some
 * containers `*listener` is -1, and those calls fail with ENOSYS.
 */
int syscall_filter_listen(enum syscall_filter filter, int *listener, struct error *err);
