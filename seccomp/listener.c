#include "seccomp/listener.h"

#include "seccomp/plain_modes.h"
#include "seccomp/renames.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

/* On arm64, whose filters hand over no call of this number. */
#ifndef SYS_rename
#define SYS_rename (-1)
#endif

void listener_answer(int listener, const struct mover *mover)
{
	struct seccomp_notif question = { 0 };

	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &question) < 0)
		return;

	struct seccomp_notif_resp answer = { .id = question.id };
	const struct seccomp_data *call = &question.data;
	const __u64 *given = call->args;
	pid_t caller = (pid_t)question.pid;

	/* Only a rename may go on to the kernel. A chmod would set the bits that it asks for. */
	if (call->nr == SYS_rename || call->nr == SYS_renameat || call->nr == SYS_renameat2) {
		const __u64 as_renameat[] = { (__u64)AT_FDCWD, given[0], (__u64)AT_FDCWD,
					      given[1] };

		renames_prepare(mover, caller, call->nr == SYS_rename ? as_renameat : given,
				call->nr == SYS_renameat2 ? (unsigned)given[4] : 0);
		answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	} else if (plain_modes_change(caller, call) < 0) {
		answer.error = -errno;
	}
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}
