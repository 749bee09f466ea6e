#include "seccomp/rules.h"

#include "seccomp/move_up.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* clang-format off */

#define TYPE_IS(type) { 1, SCMP_CMP_MASKED_EQ, 0xf, type }

#define BROWSERS_NAMESPACES (CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC)
#define OTHER_NAMESPACES (CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWCGROUP)

/* `count` is a power of two that divides `first`. */
#define NO_FAMILIES(first, count) \
	{ "socket", EAFNOSUPPORT, { { 0, SCMP_CMP_MASKED_EQ, 0x100000000 - (count), first } } }

/* A new user namespace brings capabilities, and with them much more of the kernel. */
static const struct refusal namespace_refusals[] = {
	{ "clone", EPERM, .flags = BROWSERS_NAMESPACES | OTHER_NAMESPACES },
	{ "unshare", EPERM, { ABOVE(0, CLONE_FILES | CLONE_FS) } },
	{ "unshare", EPERM, { HAS(0, CLONE_NEWTIME) } },
	{ .calls = "chroot", .code = EPERM },
	{ 0 },
};

/*
 * In their place, where user namespaces are allowed. With no mount namespace of its own and no
 * call that mounts, a task's capabilities can lift no cover and change no mount's flags.
 */
static const struct refusal nesting_refusals[] = {
	{ "clone", EPERM, .flags = OTHER_NAMESPACES },
	{ "unshare", EPERM, .flags = ~(uint32_t)(BROWSERS_NAMESPACES | CLONE_FILES | CLONE_FS) },
	{ "unshare", EPERM, { ABOVE(0, UINT32_MAX) } },
	/* The kernel refuses these only for want of a capability. SOCK_PACKET is AF_PACKET by another name. */
	{ "socket", EPERM, { IS(0, AF_INET), TYPE_IS(SOCK_RAW) } },
	{ "socket", EPERM, { IS(0, AF_INET6), TYPE_IS(SOCK_RAW) } },
	{ "socket", EPERM, { IS(0, AF_INET), TYPE_IS(SOCK_PACKET) } },
	{ 0 },
};

const struct refusal task_refusals[] = {
	/* Typing into a terminal. */
	{ "ioctl", EPERM, { IS(1, TIOCSTI) } },
	{ "ioctl", EPERM, { IS(1, TIOCLINUX) } },

	/* Every family but Unix (1), IPv4 (2), IPv6 (10) and netlink (16), and of that only routing. */
	NO_FAMILIES(0, 1), NO_FAMILIES(3, 1), NO_FAMILIES(4, 4), NO_FAMILIES(8, 2), NO_FAMILIES(11, 1),
	NO_FAMILIES(12, 4),
	{ "socket", EAFNOSUPPORT, { ABOVE(0, AF_NETLINK) } },
	{ "socketpair", EAFNOSUPPORT, { IS_NOT(0, AF_UNIX) } },
	{ "socket", EPROTONOSUPPORT, { IS(0, AF_NETLINK), IS_NOT(2, NETLINK_ROUTE) } },
	/* These would load the SCTP and DCCP modules, or MPTCP's code. */
	{ "socket", EPROTONOSUPPORT, { ABOVE(2, IPPROTO_ICMPV6) } },
	{ "socket", EPROTONOSUPPORT, { IS(2, IPPROTO_DCCP) } },
	{ "socket", EPROTONOSUPPORT, { TYPE_IS(SOCK_DCCP) } },
	{ "socket", EPROTONOSUPPORT, { IS(0, AF_INET), TYPE_IS(SOCK_SEQPACKET) } },
	{ "socket", EPROTONOSUPPORT, { IS(0, AF_INET6), TYPE_IS(SOCK_SEQPACKET) } },

	/* The allowlist has none of these either; here they get the errno that tells the truth. */
	{ .code = EPERM, .calls =
	  "setns pivot_root mount umount2 fsopen fsconfig fsmount fspick open_tree move_mount "
	  "mount_setattr bpf perf_event_open userfaultfd io_uring_setup io_uring_enter "
	  "io_uring_register add_key keyctl request_key init_module finit_module delete_module "
	  "kexec_load kexec_file_load reboot swapon swapoff acct syslog quotactl open_by_handle_at "
	  "fanotify_init settimeofday clock_settime sethostname setdomainname iopl ioperm vhangup" },
	{ 0 },
};

#define NO_MODE(bit) \
	{ "creat mknod", EPERM, { HAS(1, bit) } }, \
	{ "mknodat", EPERM, { HAS(2, bit) } }, \
	{ "open", EPERM, { HAS(1, O_CREAT), HAS(2, bit) } }, \
	{ "open", EPERM, { HAS(1, O_TMPFILE & ~O_DIRECTORY), HAS(2, bit) } }, \
	{ "openat", EPERM, { HAS(2, O_CREAT), HAS(3, bit) } }, \
	{ "openat", EPERM, { HAS(2, O_TMPFILE & ~O_DIRECTORY), HAS(3, bit) } }

/* Through an idmapped mount, a setuid file that the task makes is setuid root on the host. */
const struct refusal root_task_refusals[] = {
	NO_MODE(S_ISUID),
	NO_MODE(S_ISGID),
	/* Its mode is in memory, where a filter cannot look. */
	{ .calls = "openat2", .code = ENOSYS },
	{ 0 },
};

#define MODE_CHANGES(code) \
	{ "chmod fchmod", code, { HAS(1, S_ISUID) } }, { "fchmodat", code, { HAS(2, S_ISUID) } }, \
	{ "chmod fchmod", code, { HAS(1, S_ISGID) } }, { "fchmodat", code, { HAS(2, S_ISGID) } }

static const struct refusal modes_refused[] = {
	MODE_CHANGES(EPERM),
	{ 0 },
};

static const struct refusal modes_handed_over[] = {
	MODE_CHANGES(HANDED_OVER),
	/* A listener of the task's own would be asked in init's place, and could let them pass. */
	{ "seccomp", EBUSY, { HAS(1, SECCOMP_FILTER_FLAG_NEW_LISTENER) } },
	{ 0 },
};

static const struct refusal renames_handed_over[] = {
	{ .calls = "rename renameat", .code = HANDED_OVER },
	{ "renameat2", HANDED_OVER, { IS_NOT(5, OWN_RENAME) } },
	{ 0 },
};

/*
 * Root of a nested namespace may give its files capabilities, which count where their owner is
 * root. Through an idmapped mount that is the host. The attribute's name is out of a filter's sight.
 */
static const struct refusal nesting_root_refusals[] = {
	{ .calls = "setxattr lsetxattr fsetxattr", .code = EOPNOTSUPP },
	{ 0 },
};

/*
 * With one id mapped, no file can change hands, and dpkg and tar give up over that. So these calls
 * do nothing, and say that they succeeded.
 */
static const struct refusal fake_successes[] = {
	{ .calls = "chown lchown fchown fchownat", .code = 0 },
	{ 0 },
};

/* Not clone3, whose flags a filter cannot see, nor fchmodat2: libc falls back from both. */
static const char *const task_calls[] = {
	/* Files */
	"open openat openat2 creat close close_range read readv pread64 preadv preadv2 write writev "
	"pwrite64 pwritev pwritev2 lseek dup dup2 dup3 fcntl flock ioctl pipe pipe2 sendfile splice "
	"tee vmsplice copy_file_range truncate ftruncate fallocate fadvise64 readahead fsync "
	"fdatasync sync syncfs sync_file_range memfd_create io_setup io_destroy io_submit io_cancel "
	"io_getevents io_pgetevents",
	/* Names and attributes */
	"stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 getdents "
	"getdents64 getcwd chdir fchdir mkdir mkdirat rmdir mknod mknodat link linkat unlink "
	"unlinkat symlink symlinkat readlink readlinkat rename renameat renameat2 chmod fchmod "
	"fchmodat chown lchown fchown fchownat umask utime utimes futimesat utimensat getxattr "
	"lgetxattr fgetxattr setxattr lsetxattr fsetxattr listxattr llistxattr flistxattr "
	"removexattr lremovexattr fremovexattr name_to_handle_at",
	/* Memory */
	"brk mmap munmap mremap mprotect madvise msync mincore mlock mlock2 munlock mlockall "
	"munlockall membarrier pkey_alloc pkey_free pkey_mprotect get_mempolicy set_mempolicy mbind",
	/* Processes and threads */
	"clone fork vfork unshare execve execveat exit exit_group wait4 waitid getpid getppid gettid "
	"getpgid getpgrp setpgid getsid setsid set_tid_address set_robust_list get_robust_list rseq "
	"futex arch_prctl prctl personality pidfd_open getrlimit setrlimit prlimit64 "
	"getrusage getpriority setpriority ioprio_get ioprio_set sched_yield sched_getaffinity "
	"sched_setaffinity sched_getattr sched_setattr sched_getparam sched_setparam "
	"sched_getscheduler sched_setscheduler sched_get_priority_max sched_get_priority_min "
	"sched_rr_get_interval getcpu restart_syscall",
	/* Debuggers and sanitizers. Only the task's own processes are there to be traced. */
	"ptrace process_vm_readv process_vm_writev",
	/* Identity: with one id mapped and no capability, these can change nothing. */
	"getuid geteuid getresuid getgid getegid getresgid getgroups setuid setreuid setresuid "
	"setfsuid setgid setregid setresgid setfsgid setgroups capget capset",
	/* A task may confine itself further. */
	"seccomp landlock_create_ruleset landlock_add_rule landlock_restrict_self",
	/* Signals */
	"kill tkill tgkill pidfd_send_signal rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending "
	"rt_sigqueueinfo rt_tgsigqueueinfo rt_sigsuspend rt_sigtimedwait sigaltstack signalfd "
	"signalfd4 pause alarm",
	/* Time */
	"time times gettimeofday clock_gettime clock_getres clock_nanosleep nanosleep getitimer "
	"setitimer timer_create timer_delete timer_gettime timer_settime timer_getoverrun "
	"timerfd_create timerfd_gettime timerfd_settime adjtimex clock_adjtime",
	/* Waiting */
	"poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait "
	"epoll_pwait2 eventfd eventfd2 inotify_init inotify_init1 inotify_add_watch inotify_rm_watch",
	/* Sockets */
	"socket socketpair bind listen accept accept4 connect shutdown getsockname getpeername "
	"getsockopt setsockopt sendto sendmsg sendmmsg recvfrom recvmsg recvmmsg",
	/* IPC, within the task's own namespace */
	"shmget shmat shmdt shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl "
	"mq_open mq_unlink mq_timedsend mq_timedreceive mq_notify mq_getsetattr",
	/* The system */
	"uname sysinfo getrandom",
	NULL,
};

/* clang-format on */

#define ROOTS(namespaces) namespaces, task_refusals, root_task_refusals

static const struct filter_rules task_filter_rules[FILTER_PROXY] = {
	[FILTER_TASK] = { { namespace_refusals, task_refusals }, task_calls },
	[FILTER_ROOT_TASK] = { { ROOTS(namespace_refusals), modes_refused }, task_calls },
	[FILTER_ROOT_INSTALLER] = { { ROOTS(namespace_refusals) }, task_calls },
	[FILTER_NESTING_TASK] = { { nesting_refusals, task_refusals }, task_calls, "chroot" },
	[FILTER_NESTING_ROOT_TASK] = { { ROOTS(nesting_refusals), nesting_root_refusals,
					 modes_refused },
				       task_calls,
				       "chroot" },
	[FILTER_NESTING_ROOT_INSTALLER] = { { ROOTS(nesting_refusals), nesting_root_refusals },
					    task_calls,
					    "chroot" },
	[FILTER_FAKE_CHOWN] = { { fake_successes } },
	[FILTER_MODES] = { { modes_handed_over } },
	[FILTER_RENAMES] = { { renames_handed_over } },
	[FILTER_MODES_AND_RENAMES] = { { modes_handed_over, renames_handed_over } },
};

const struct filter_rules *filter_rules(enum syscall_filter filter)
{
	return filter < FILTER_PROXY ? &task_filter_rules[filter] : &helper_filter_rules[filter];
}
