/* Each call is made by a child under the real filter, with arguments that can do nothing. */
#include "tests/unit/unit.h"

#include "base/process.h"
#include "seccomp/filter.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HIGH_BITS (1L << 32)
#define RESULT(filter, ...) result_under(filter, (long[6]){ __VA_ARGS__ })
#define assert_gives(result, ...) assert_int_equal(RESULT(__VA_ARGS__), result)

/* The call's errno, 0 if it worked, or 128+N if signal N ended the child. */
static int result_under(enum syscall_filter filter, const long call[6])
{
	pid_t child = fork();

	if (child == 0) {
		signal(SIGSYS, SIG_DFL);
		if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
		    syscall_filter_load(filter, IGNORED) < 0)
			_exit(255);
		_exit(syscall(call[0], call[1], call[2], call[3], call[4], call[5]) < 0 ? errno
											: 0);
	}
	return process_wait(child);
}

TEST(the_filter_refuses_every_new_namespace)
{
	static const long flags[] = { CLONE_NEWUSER, CLONE_NEWNS,  CLONE_NEWPID,   CLONE_NEWNET,
				      CLONE_NEWIPC,  CLONE_NEWUTS, CLONE_NEWCGROUP };

	/* With these other flags the kernel itself would say EINVAL. */
	for (size_t i = 0; i < COUNT(flags); i++) {
		assert_gives(EPERM, FILTER_TASK, SYS_unshare, flags[i] | CLONE_PTRACE);
		assert_gives(EPERM, FILTER_TASK, SYS_clone, flags[i] | CLONE_THREAD);
	}
	assert_gives(EINVAL, FILTER_TASK, SYS_clone, CLONE_THREAD);
	assert_gives(0, FILTER_TASK, SYS_unshare, CLONE_FILES);
	assert_gives(ENOSYS, FILTER_TASK, SYS_clone3);
}

TEST(the_filter_refuses_dangerous_and_unknown_calls)
{
	static const long calls[] = { SYS_mount,  SYS_fsopen,	   SYS_open_tree,
				      SYS_setns,  SYS_bpf,	   SYS_io_uring_setup,
				      SYS_keyctl, SYS_userfaultfd, SYS_finit_module };

	for (size_t i = 0; i < COUNT(calls); i++)
		assert_gives(EPERM, FILTER_TASK, calls[i], -1);
	assert_gives(ENOSYS, FILTER_TASK, SYS_pidfd_getfd, -1);
	assert_gives(0, FILTER_TASK, SYS_getpid);
	/* Its neighbours in number are allowed; and a call far past the last that is. */
	assert_gives(ENOSYS, FILTER_TASK, SYS_process_madvise, -1);
	assert_gives(ENOSYS, FILTER_TASK, 451 /* cachestat */, -1);
#ifdef __x86_64__
	assert_gives(128 + SIGSYS, FILTER_TASK, __X32_SYSCALL_BIT | SYS_getpid);
#endif
}

TEST(the_filter_refuses_typing_into_a_terminal_whatever_the_high_bits)
{
	assert_gives(EPERM, FILTER_TASK, SYS_ioctl, -1, TIOCSTI);
	assert_gives(EPERM, FILTER_TASK, SYS_ioctl, -1, TIOCSTI | HIGH_BITS);
	assert_gives(EPERM, FILTER_TASK, SYS_ioctl, -1, TIOCLINUX | HIGH_BITS);
	assert_gives(EBADF, FILTER_TASK, SYS_ioctl, -1, TIOCGWINSZ);
}

TEST(the_filter_allows_only_unix_ip_and_routing_sockets)
{
	for (long family = 0; family < 50; family++) {
		if (family == AF_UNIX || family == AF_INET || family == AF_INET6 ||
		    family == AF_NETLINK)
			continue;
		/* With this type the kernel itself would say EINVAL. */
		assert_gives(EAFNOSUPPORT, FILTER_TASK, SYS_socket, family, 0x70);
		assert_gives(EAFNOSUPPORT, FILTER_TASK, SYS_socket, family | HIGH_BITS, 0x70);
		assert_gives(EAFNOSUPPORT, FILTER_TASK, SYS_socketpair, family, 0x70);
	}
	assert_gives(0, FILTER_TASK, SYS_socket, AF_UNIX, SOCK_SEQPACKET);
	assert_gives(0, FILTER_TASK, SYS_socket, AF_INET, SOCK_DGRAM);
	assert_gives(0, FILTER_TASK, SYS_socket, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
	assert_gives(EPROTONOSUPPORT, FILTER_TASK, SYS_socket, AF_NETLINK, SOCK_RAW,
		     NETLINK_NETFILTER);
	assert_int_not_equal(RESULT(FILTER_TASK, SYS_socket, AF_NETLINK | HIGH_BITS, SOCK_RAW,
				    NETLINK_NETFILTER),
			     0);
	assert_gives(EPROTONOSUPPORT, FILTER_TASK, SYS_socket, AF_INET, SOCK_STREAM, IPPROTO_MPTCP);
}

TEST(the_filter_refuses_the_rare_ip_protocols)
{
	for (long family = AF_INET; family <= AF_INET6; family += AF_INET6 - AF_INET) {
		/* With this flag the kernel itself would say EINVAL. */
		assert_gives(EINVAL, FILTER_TASK, SYS_socket, family, 0x70 | SOCK_STREAM);
		assert_gives(EPROTONOSUPPORT, FILTER_TASK, SYS_socket, family,
			     0x70 | SOCK_SEQPACKET);
		assert_gives(EPROTONOSUPPORT, FILTER_TASK, SYS_socket, family, 0x70 | SOCK_DCCP);
		assert_gives(EPROTONOSUPPORT, FILTER_TASK, SYS_socket, family, 0x71, IPPROTO_SCTP);
		assert_gives(EPROTONOSUPPORT, FILTER_TASK, SYS_socket, family, 0x71, IPPROTO_DCCP);
	}
}

TEST(roots_task_cannot_make_a_setuid_or_setgid_file)
{
	for (long mode = 02000; mode <= 06000; mode += 02000) {
		assert_gives(EPERM, FILTER_ROOT_TASK, SYS_fchmod, -1, mode);
		assert_gives(EPERM, FILTER_ROOT_TASK, SYS_fchmodat, -1, 0, mode);
		assert_gives(EPERM, FILTER_ROOT_TASK, SYS_mknodat, -1, 0, mode);
		assert_gives(EPERM, FILTER_ROOT_TASK, SYS_openat, -1, 0, O_CREAT, mode);
		assert_gives(EPERM, FILTER_ROOT_TASK, SYS_openat, -1, 0, O_TMPFILE | O_RDWR, mode);
		assert_gives(EFAULT, FILTER_ROOT_TASK, SYS_openat, -1, 0, O_RDONLY, mode);
	}
	assert_gives(EBADF, FILTER_ROOT_TASK, SYS_fchmod, -1, 01777);
	assert_gives(ENOSYS, FILTER_ROOT_TASK, SYS_openat2, -1);
}

/* Refusals only, since these tests also run inside a task, under its filter. */
TEST(a_task_that_may_nest_gets_no_mount_and_no_raw_socket)
{
	const long browsers = CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC;

	for (enum syscall_filter f = FILTER_NESTING_TASK; f <= FILTER_NESTING_ROOT_TASK; f++) {
		for (int bit = 0; bit < 63; bit++)
			if (!((browsers | CLONE_FILES | CLONE_FS) & 1L << bit))
				assert_gives(EPERM, f, SYS_unshare, CLONE_NEWUSER | 1L << bit);
		assert_gives(EPERM, f, SYS_clone, CLONE_NEWNS | CLONE_THREAD);
		assert_gives(EPERM, f, SYS_umount2);
		assert_gives(EPERM, f, SYS_open_tree, -1);
		assert_gives(EPERM, f, SYS_setns, -1);
		/* With this flag the kernel itself would say EINVAL. */
		assert_gives(EPERM, f, SYS_socket, AF_INET, 0x70 | SOCK_PACKET);
		assert_gives(EPERM, f, SYS_socket, AF_INET6, 0x70 | SOCK_RAW);
		assert_gives(0, f, SYS_socket, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
	}
	assert_gives(EPERM, FILTER_TASK, SYS_chroot);
	assert_gives(EPERM, FILTER_NESTING_ROOT_TASK, SYS_fchmod, -1, 04755);
}

TEST(the_proxy_can_make_tcp_sockets_but_reach_no_file_or_process)
{
	const long flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

	assert_gives(0, FILTER_PROXY, SYS_socket, AF_INET, SOCK_STREAM | flags, IPPROTO_TCP);
	assert_gives(EPERM, FILTER_PROXY, SYS_socket, AF_INET, SOCK_DGRAM | flags);
	assert_gives(EPERM, FILTER_PROXY, SYS_socket, AF_UNIX, SOCK_STREAM | flags, IPPROTO_TCP);
	assert_gives(ENOSYS, FILTER_PROXY, SYS_openat, -1);
	assert_gives(ENOSYS, FILTER_PROXY, SYS_execve);
	assert_gives(ENOSYS, FILTER_PROXY, SYS_mprotect);
	assert_gives(EPERM, FILTER_PROXY, SYS_fcntl, -1, F_SETOWN);
	assert_gives(ENOSYS, FILTER_PROXY, SYS_kill, getpid(), 0);
	assert_gives(ENOSYS, FILTER_PROXY, SYS_sendmsg, -1);
	assert_gives(EPERM, FILTER_BROKERS_PROXY, SYS_socketpair, AF_UNIX, SOCK_DGRAM | flags);
}

TEST(the_broker_has_only_what_it_is_handed)
{
	assert_gives(EBADF, FILTER_BROKER, SYS_read, -1);
	assert_gives(EPERM, FILTER_BROKER, SYS_sendto, -1, 0, 0, 0, 8);
	assert_gives(ENOSYS, FILTER_BROKER, SYS_socket, AF_INET, SOCK_STREAM);
	assert_gives(ENOSYS, FILTER_BROKER, SYS_connect, -1);
	assert_gives(ENOSYS, FILTER_BROKER, SYS_openat, -1);
	assert_gives(ENOSYS, FILTER_BROKER, SYS_execve);
}
