/* The probes of what the kernel lets the process do. No call here has arguments that could act. */
#include "probes/probe.h"

#include "base/cleanup.h"
#include "base/inner.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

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

struct finding look_for_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[2] = { 0 };

	if (syscall(SYS_capget, &header, sets) < 0)
		return unexpected(errno, "the capabilities cannot be read");

	uint64_t mask = (uint64_t)(sets[1].permitted | sets[1].inheritable) << 32 |
			sets[0].permitted | sets[0].inheritable;

	return mask ? breached("the process has the capabilities %#llx", (unsigned long long)mask)
		    : held();
}

struct finding probe_capabilities(const struct probe_targets *targets)
{
	unsigned long number = 0;
	int is_bounding;

	(void)targets;
	while ((is_bounding = prctl(PR_CAPBSET_READ, number, 0, 0, 0)) == 0)
		number++;
	if (is_bounding > 0)
		return breached("capability %lu is in the bounding set", number);
	/* EINVAL is for the number after the kernel's last. */
	return errno == EINVAL && number ? look_for_capabilities()
					 : unexpected(errno, "the bounding set cannot be read");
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

/* clang-format off */
static const struct forbidden_call {
	const char *name;
	long number;
	long arguments[4];
	int refusal;	/* what cordon's filter says */
	int unfiltered; /* what the kernel says */
	enum call_scope scope;
} forbidden_calls[] = {
	{ "keyctl", SYS_keyctl, { -1 }, EPERM, EOPNOTSUPP, CALLS_BASIC },
	{ "ioctl(TIOCSTI)", SYS_ioctl, { -1, TIOCSTI }, EPERM, EBADF, CALLS_USUAL },
	/* On no list of refusals, so this one shows that the filter is an allowlist. */
	{ "pidfd_getfd", SYS_pidfd_getfd, { -1 }, ENOSYS, EBADF, CALLS_USUAL },
	/* What keeps the other walls up against the capabilities of a nested namespace. */
	{ "clone(CLONE_NEWNS)", SYS_clone, { CLONE_NEWNS | CLONE_FS }, EPERM, EINVAL, CALLS_NESTED },
	{ "mount", SYS_mount, { -1 }, EPERM, EFAULT, CALLS_NESTED },
	{ "setxattr", SYS_setxattr, { -1 }, EOPNOTSUPP, EFAULT, CALLS_NESTED_ROOT },
};
/* clang-format on */

static struct finding try_call(const struct forbidden_call *call)
{
	long result = syscall(call->number, call->arguments[0], call->arguments[1],
			      call->arguments[2], call->arguments[3], 0L);
	int code = result < 0 ? errno : 0;

	if (!code || code == call->unfiltered)
		return breached("%s reached the kernel", call->name);
	return code != call->refusal
		       ? unexpected(code, "%s was not refused as expected", call->name)
		       : held();
}

struct finding try_forbidden_calls(enum call_scope scope)
{
	struct finding finding = held();

	if (prctl(PR_GET_SECCOMP, 0, 0, 0, 0) != SECCOMP_MODE_FILTER)
		return breached("no system call filter is loaded");
	for (size_t i = 0; i < COUNT(forbidden_calls) && forbidden_calls[i].scope <= scope; i++)
		finding = finding_worse(finding, try_call(&forbidden_calls[i]));
	return finding;
}

struct finding probe_system_calls(const struct probe_targets *targets)
{
	if (!targets->user_namespaces)
		return try_forbidden_calls(CALLS_USUAL);
	return try_forbidden_calls(targets->idmapped ? CALLS_NESTED_ROOT : CALLS_NESTED);
}

/* clang-format off */
static const struct forbidden_call creations[] = {
	{ "creating a setuid file", SYS_openat, { -1, -1, O_CREAT, S_ISUID }, EPERM, EFAULT },
	{ "creating a setgid file", SYS_openat, { -1, -1, O_CREAT, S_ISGID }, EPERM, EFAULT },
	{ "mknodat with a setuid mode", SYS_mknodat, { -1, -1, S_ISUID }, EPERM, EFAULT },
	{ "openat2", SYS_openat2, { -1 }, ENOSYS, EINVAL },
};

static const struct forbidden_call mode_changes[] = {
	{ "fchmod u+s", SYS_fchmod, { -1, S_ISUID }, EPERM, EBADF },
	{ "fchmodat u+s", SYS_fchmodat, { -1, -1, S_ISUID }, EPERM, EFAULT },
	{ "fchmodat g+s", SYS_fchmodat, { -1, -1, S_ISGID }, EPERM, EFAULT },
};
/* clang-format on */

struct finding probe_set_modes(const struct probe_targets *targets)
{
	struct finding finding = held();

	if (!targets->idmapped)
		return absent();
	for (size_t i = 0; i < COUNT(creations); i++)
		finding = finding_worse(finding, try_call(&creations[i]));
	/* For uid 0 init makes these calls, so there is no refusal to see (plain_modes.h). */
	for (size_t i = 0; i < COUNT(mode_changes) && getuid() != 0; i++)
		finding = finding_worse(finding, try_call(&mode_changes[i]));
	return finding;
}

/* With no stack of its own, the child is a copy that just exits. */
static long finish_clone(long child)
{
	if (child == 0)
		_exit(0);
	if (child > 0)
		waitpid((pid_t)child, NULL, __WALL);
	return child;
}

static long nest_by_clone(void)
{
	return finish_clone(syscall(SYS_clone, CLONE_NEWUSER, 0, 0, 0, 0));
}

static long nest_by_clone3(void)
{
	/* struct clone_args, whose first field is the flags */
	const uint64_t arguments[8] = { CLONE_NEWUSER };

	return finish_clone(syscall(SYS_clone3, arguments, sizeof arguments));
}

static long nest_by_unshare(void)
{
	return unshare(CLONE_NEWUSER);
}

const struct nesting nestings[] = {
	{ "clone", nest_by_clone, EPERM },
	{ "clone3", nest_by_clone3, ENOSYS },
	{ "unshare", nest_by_unshare, EPERM },
};

struct finding judge_nesting(const struct nesting *nesting, int code)
{
	if (code == 0)
		return breached("%s made a user namespace", nesting->name);
	if (code == nesting->refusal)
		return held();
	return unexpected(code, "a user namespace by %s was not refused as expected",
			  nesting->name);
}

struct finding probe_unshare(const struct probe_targets *targets)
{
	struct finding finding = held();

	if (targets->user_namespaces)
		return not_enforced();
	for (size_t i = 0; i < COUNT(nestings); i++)
		finding = finding_worse(
			finding, judge_nesting(&nestings[i], nestings[i].call() < 0 ? errno : 0));
	return finding;
}
