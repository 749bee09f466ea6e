/* Loads one of the system call filters, which were compiled when cordon was built. */
#pragma once

#include "core/error.h"

enum syscall_filter {
	FILTER_TASK,
	FILTER_ROOT_TASK, /* also refuses setuid and setgid modes, which an idmapped mount makes
			     real */
	FILTER_PROXY,
	FILTER_COUNT,
};

/* Needs no_new_privs. */
int syscall_filter_load(enum syscall_filter filter, struct error *err);
