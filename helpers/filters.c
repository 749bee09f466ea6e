/* The system call filters of cordon's other programs, in the manner of seccomp/rules.h. */
#include "seccomp/rules.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/mman.h>

/* clang-format off */

/* The proxy makes TCP sockets and no others, and no new code. */
static const struct refusal proxy_refusals[] = {
	{ "socket", EPERM, { IS(0, AF_UNIX) } },
	{ "socket", EPERM, { IS_NOT(1, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC) } },
	{ "socket", EPERM, { IS_NOT(2, IPPROTO_TCP) } },
	{ "socket", EPERM, { ABOVE(0, AF_INET6) } },
	{ "mmap", EPERM, { HAS(2, PROT_EXEC) } },
	{ "fcntl", EPERM, { IS_NOT(1, F_SETPIPE_SZ) } },
	{ 0 },
};

/* No call that takes a path. */
static const char *const proxy_calls[] = {
	"socket connect accept4 shutdown close getsockopt setsockopt getsockname sendto recvfrom "
	"recvmsg epoll_ctl epoll_wait epoll_pwait brk mmap munmap mremap madvise clock_gettime "
	"pipe2 fcntl splice sigaltstack restart_syscall exit_group",
	NULL,
};

/* A stream that is connected cannot be turned to another socket, as one for datagrams could. */
static const struct refusal handover_refusals[] = {
	{ "socketpair", EPERM, { IS_NOT(0, AF_UNIX) } },
	{ "socketpair", EPERM, { IS_NOT(1, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC) } },
	{ 0 },
};

static const struct refusal broker_refusals[] = {
	{ "mmap", EPERM, { HAS(2, PROT_EXEC) } },
	{ "sendto", EPERM, { IS_NOT(4, 0) } },
	{ 0 },
};

/* No call that takes a path or an address, or that makes a socket: it has only what it is handed. */
static const char *const broker_calls[] = {
	"read write sendto recvfrom recvmsg shutdown close poll ppoll brk mmap munmap mremap madvise "
	"getrandom getpid futex time gettimeofday clock_gettime sigaltstack restart_syscall exit_group",
	NULL,
};

/* So that not even libc can be talked into loading a library of the image. */
static const struct refusal unpacker_refusals[] = {
	{ "mmap", EPERM, { HAS(2, PROT_EXEC) } },
	{ 0 },
};

/* Files, folders and links. No socket, process, device, owner or attribute. */
static const char *const unpacker_calls[] = {
	"openat close read pread64 write lseek ftruncate syncfs fcntl fstat lstat stat newfstatat "
	"getdents64 getcwd chdir mkdir mkdirat unlink unlinkat linkat symlink symlinkat readlink "
	"readlinkat chmod fchmod fchmodat utimensat brk mmap munmap mremap madvise futex getpid "
	"time gettimeofday clock_gettime sigaltstack restart_syscall exit_group",
	NULL,
};

/* The resolver writes no file, starts no process but a thread, and has no signal sent to another. */
static const struct refusal resolver_refusals[] = {
	{ "openat", EACCES, { HAS(2, O_WRONLY) } }, { "openat", EACCES, { HAS(2, O_RDWR) } },
	{ "openat", EACCES, { HAS(2, O_CREAT) } }, { "openat", EACCES, { HAS(2, O_TRUNC) } },
	{ "clone", EPERM, { { 0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, 0 } } },
	{ "fcntl", EPERM, { IS(1, F_SETOWN) } }, { "fcntl", EPERM, { IS(1, F_SETOWN_EX) } },
	{ "ioctl", EPERM, { IS(1, FIOSETOWN) } }, { "ioctl", EPERM, { IS(1, SIOCSPGRP) } },
	/* libc's last is for a name server's interface. Those that change a file lie above it. */
	{ "ioctl", EPERM, { ABOVE(1, SIOCGIFINDEX) } },
	{ 0 },
};

/* What libc needs to load and run NSS modules, and they to ask their daemons. */
static const char *const resolver_calls[] = {
	"openat close dup2 dup3 read readv pread64 write writev lseek fcntl ioctl fstat stat lstat "
	"newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat getdents64",
	"socket bind connect shutdown getsockname getpeername getsockopt setsockopt sendto sendmsg "
	"sendmmsg recvfrom recvmsg recvmmsg poll ppoll select pselect6 epoll_create1 epoll_ctl "
	"epoll_wait epoll_pwait timerfd_create timerfd_settime",
	"brk mmap munmap mremap mprotect madvise clone futex set_robust_list rseq sched_yield "
	"sched_getaffinity rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall exit "
	"exit_group getpid gettid getuid geteuid getgid getegid uname sysinfo getrandom time "
	"gettimeofday clock_gettime clock_nanosleep nanosleep",
	NULL,
};

/* clang-format on */

const struct filter_rules helper_filter_rules[FILTER_COUNT] = {
	[FILTER_PROXY] = { { proxy_refusals }, proxy_calls },
	[FILTER_BROKERS_PROXY] = { { proxy_refusals, handover_refusals },
				   proxy_calls,
				   "socketpair sendmsg" },
	[FILTER_RESOLVER] = { { resolver_refusals, task_refusals }, resolver_calls },
	[FILTER_BROKER] = { { broker_refusals }, broker_calls },
	[FILTER_UNPACKER] = { { unpacker_refusals, root_task_refusals }, unpacker_calls },
	[FILTER_COPIER] = { { unpacker_refusals, root_task_refusals },
			    unpacker_calls,
			    "renameat renameat2 statx fstatfs getrandom" },
};
