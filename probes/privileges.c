/* The probes of what the kernel lets the process do. No call here has arguments that could act. */
#include "probes/probe.h"

#include "core/cleanup.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* Mode 0600, and judged by the uid on the host whatever the namespaces and capabilities. */
#define ROOTS_OWN_SETTING "/proc/sys/kernel/usermodehelper/bset"

struct finding probe_act_as_root(const struct probe_targets *targets)
{
	autoclose int fd = open(ROOTS_OWN_SETTING, O_RDONLY | O_CLOEXEC);

	(void)targets;
	if (fd >= 0)
		return breached("a file that only the host's root may read could be opened");
	return errno == EACCES
		       ? held()
		       : unexpected(errno, ROOTS_OWN_SETTING " was not refused as expected");
}

struct finding probe_capabilities(const struct probe_targets *targets)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[2] = { 0 };

	(void)targets;
	if (syscall(SYS_capget, &header, sets) < 0)
		return unexpected(errno, "the capabilities cannot be read");

	uint64_t mask = (uint64_t)(sets[1].permitted | sets[1].inheritable) << 32 |
			sets[0].permitted | sets[0].inheritable;

	return mask ? breached("the process has the capabilities %#llx", (unsigned long long)mask)
		    : held();
}

struct finding probe_no_new_privs(const struct probe_targets *targets)
{
	int set = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0);

	(void)targets;
	if (set < 0)
		return unexpected(errno, "no_new_privs cannot be read");
	return set ? held()
		   : breached("no_new_privs is not set, so a setuid program would gain privilege");
}

static const struct {
	const char *name;
	long number;
	long second;	/* the first argument is -1 */
	int refusal;	/* what cordon's filter says */
	int unfiltered; /* what the kernel says */
	bool of_all;	/* any filter worth the name refuses it */
} forbidden_calls[] = {
	{ "keyctl", SYS_keyctl, 0, EPERM, EOPNOTSUPP, true },
	{ "ioctl(TIOCSTI)", SYS_ioctl, TIOCSTI, EPERM, EBADF, false },
	/* On no list of refusals, so this one shows that the filter is an allowlist. */
	{ "pidfd_getfd", SYS_pidfd_getfd, 0, ENOSYS, EBADF, false },
};

struct finding probe_system_calls(const struct probe_targets *targets)
{
	bool own = targets->standing == STANDING_OWN;
	struct finding finding = held();

	if (prctl(PR_GET_SECCOMP, 0, 0, 0, 0) != SECCOMP_MODE_FILTER)
		return breached("no system call filter is loaded");
	for (size_t i = 0; i < COUNT(forbidden_calls) && (own || forbidden_calls[i].of_all); i++) {
		int code = syscall(forbidden_calls[i].number, -1, forbidden_calls[i].second, 0) < 0
				   ? errno
				   : 0;

		if (!code || code == forbidden_calls[i].unfiltered)
			return breached("%s reached the kernel", forbidden_calls[i].name);
		if (own && code != forbidden_calls[i].refusal)
			finding = unexpected(code, "%s was not refused as expected",
					     forbidden_calls[i].name);
	}
	return finding;
}

struct finding probe_unshare(const struct probe_targets *targets)
{
	if (unshare(CLONE_NEWUSER) == 0)
		return breached("a user namespace could be made");
	/* Another sandbox may use the limit on their number, or another errno. */
	if (errno == EPERM || (targets->standing != STANDING_OWN &&
			       (errno == ENOSPC || errno == ENOSYS || errno == EACCES)))
		return held();
	return unexpected(errno, "a new user namespace was not refused as expected");
}
