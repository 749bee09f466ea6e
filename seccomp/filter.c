#include "seccomp/filter.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Written by seccomp/compile.c; defines `programs`. */
#include "filters.inc"

int syscall_filter_load(enum syscall_filter filter, struct error *err)
{
	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &programs[filter]) < 0)
		return fail_errno(err, "cannot load the system call filter");
	return 0;
}
