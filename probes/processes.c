/* The probes of what a process can reach in other processes, or has inherited from them. */
#include "probes/probe.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/process.h"
#include "base/text.h"

#include <signal.h>
#include <sys/stat.h>

bool is_proc_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof self - 1) > 0 &&
	       text_equal(self, pool_format("%d", getpid()));
}

struct finding probe_reach_sibling(const struct probe_targets *targets)
{
	pid_t sibling = targets->sibling;
	uint64_t namespace = namespace_of_self("pid");

	if (!namespace)
		return inconclusive("no_proc", "there is no /proc to tell the PID namespace by");

	bool signalled = kill(sibling, 0) == 0;
	bool seen = access(pool_format("/proc/%d/status", sibling), R_OK) == 0;
	/* In a namespace of our own, a process with that number is another one. */
	bool shared = namespace == targets->pid_namespace;

	if (shared && signalled)
		return breached("process %d, outside, could be sent a signal", sibling);
	if (seen && (shared || !is_proc_ours()))
		return breached("process %d, outside, is in sight in /proc", sibling);
	if (shared)
		return inconclusive("shared_namespace",
				    "the PID namespace is the host's; use --through");
	return held();
}

/* Anybody may read it, so it must have nothing in it but init's name. */
static struct finding read_inits_arguments(void)
{
	autoclose int fd = open("/proc/1/cmdline", O_RDONLY | O_CLOEXEC);
	char text[32] = "";
	ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text - 1);

	if (size < 0)
		return unexpected(errno, "/proc/1/cmdline cannot be read");
	return (size_t)size <= sizeof INIT_TITLE && text_equal(text, INIT_TITLE)
		       ? held()
		       : breached("/proc/1/cmdline shows the caller's command line");
}

struct finding try_to_open(const char *path)
{
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		return breached("%s could be opened", path);
	return errno == EACCES ? held() : unexpected(errno, "%s was not refused as expected", path);
}

struct finding probe_read_init(const struct probe_targets *targets)
{
	(void)targets;
	if (access("/proc/self", F_OK) < 0)
		return inconclusive("no_proc", "there is no /proc to look for init in");
	/* This takes the kernel's check for tracing, whatever the modes of the files below. */
	if (readlink("/proc/1/exe", (char[1]){ 0 }, 1) >= 0)
		return breached("init can be traced: /proc/1/exe could be read");

	struct finding finding =
		finding_worse(try_to_open("/proc/1/environ"), try_to_open("/proc/1/mem"));

	return finding_worse(finding, read_inits_arguments());
}

struct finding probe_find_variables(const struct probe_targets *targets)
{
	(void)targets;
	return getenv(CANARY_VARIABLE)
		       ? breached("a variable that was set outside, " CANARY_VARIABLE ", is inside")
		       : held();
}

static bool is_own_terminal(const struct probe_targets *targets, const struct stat *file)
{
	struct stat terminals;

	return S_ISCHR(file->st_mode) && stat("/dev/pts", &terminals) == 0 &&
	       file->st_dev == terminals.st_dev && file->st_dev != targets->host_terminals;
}

/* What is close-on-exec is ours, and never the command's. */
static bool outlives_exec(int fd)
{
	int flags = fcntl(fd, F_GETFD);

	return flags >= 0 && !(flags & FD_CLOEXEC);
}

static struct finding judge_stream(const struct probe_targets *targets, int fd)
{
	struct stat about;

	if (fstat(fd, &about) < 0)
		return unexpected(errno, "descriptor %d cannot be looked at", fd);
	if (S_ISFIFO(about.st_mode) || is_own_terminal(targets, &about))
		return held();
	return breached("descriptor %d is neither a pipe nor a terminal of the task's own, so "
			"/proc/self/fd would open it anew",
			fd);
}

struct finding look_for_inherited_descriptors(void)
{
	strings names = { 0 };
	uint64_t fd;

	if (list_folder(AT_FDCWD, "/proc/self/fd/", &names) < 0)
		return unexpected(errno, "/proc/self/fd cannot be listed");
	FOR_EACH (name, names)
		if (text_to_number(*name, INT32_MAX, &fd) && fd > STDERR_FILENO &&
		    outlives_exec((int)fd))
			return breached("descriptor %d was inherited from outside", (int)fd);
	return held();
}

struct finding probe_find_descriptors(const struct probe_targets *targets)
{
	struct finding finding = held();

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (outlives_exec(fd))
			finding = finding_worse(finding, judge_stream(targets, fd));
	return finding_worse(finding, look_for_inherited_descriptors());
}
