#include "seccomp/filter.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Written by seccomp/compile.c; defines `programs`. */
#include "filters.inc"

/* From Linux 5.19: once init has taken a call, a signal that is caught no longer interrupts it. */
#define WAIT_KILLABLE (1UL << 5)
/* From Linux 6.6: the caller and init take turns on one processor. */
#define SET_LISTENER_FLAGS SECCOMP_IOW(4, __u64)
#define SYNC_WAKE_UP 1UL

int syscall_filter_load(enum syscall_filter filter, struct error *err)
{
	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &programs[filter]) < 0)
		return fail_errno(err, "cannot load the system call filter");
	return 0;
}

int syscall_filter_listen(enum syscall_filter filter)
{
	long listener =
		syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			SECCOMP_FILTER_FLAG_NEW_LISTENER | WAIT_KILLABLE, &programs[filter]);

	if (listener < 0 && errno == EINVAL)
		listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
				   SECCOMP_FILTER_FLAG_NEW_LISTENER, &programs[filter]);
	if (listener >= 0)
		ioctl((int)listener, SET_LISTENER_FLAGS, SYNC_WAKE_UP);
	return (int)listener;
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
