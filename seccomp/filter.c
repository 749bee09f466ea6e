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

int syscall_filter_listen(enum syscall_filter filter, int *listener, struct error *err)
{
	*listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
				 SECCOMP_FILTER_FLAG_NEW_LISTENER, &programs[filter]);
	return *listener < 0 ? syscall_filter_load(filter, err) : 0;
}

int profile_load(struct profile profile, struct error *err)
{
	const struct sock_fprog filter = { (unsigned short)(profile.size /
							    sizeof(struct sock_filter)),
					   (struct sock_filter *)profile.program };

	if (profile.program && syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) < 0)
		return fail_errno(err, "cannot load the seccomp profile");
	return 0;
}
