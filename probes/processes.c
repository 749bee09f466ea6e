/* The probes of what a process can reach in other processes, or has inherited from them. */
#include "probes/probe.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "common/arguments.h"

#include <fnmatch.h>
#include <signal.h>
#include <sys/stat.h>

/* A /proc of an outer namespace knows us by another number. */
static bool is_proc_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof self - 1) > 0 &&
	       text_equal(self, pool_format("%d", getpid()));
}

struct finding probe_reach_sibling(const struct probe_targets *targets)
{
	bool alone = targets->standing == STANDING_ALONE;
	pid_t sibling = alone ? 1 : targets->sibling;
	uint64_t namespace = namespace_of_self("pid");

	if (!namespace)
		return inconclusive("no_proc", "there is no /proc to tell the PID namespace by");

	bool signalled = kill(sibling, 0) == 0;
	bool seen = access(pool_format("/proc/%d/status", sibling), R_OK) == 0;
	/* In a namespace of our own, a process with that number is another one. */
	bool shared = namespace == (alone ? FIRST_PID_NAMESPACE : targets->pid_namespace);

	if (shared && signalled)
		return breached("process %d, outside, could be sent a signal", sibling);
	if (seen && (shared || !is_proc_ours()))
		return breached("process %d, outside, is in sight in /proc", sibling);
	if (shared && (alone || targets->standing == STANDING_OWN))
		return inconclusive("shared_namespace",
				    "the PID namespace is the host's; use --through");
	return held();
}

/* Anybody may read it, so it must have nothing in it. */
static struct finding read_inits_arguments(void)
{
	autoclose int fd = open("/proc/1/cmdline", O_RDONLY | O_CLOEXEC);
	char text[sizeof INIT_TITLE + 1] = "";
	ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text);

	if (size < 0)
		return unexpected(errno, "/proc/1/cmdline cannot be read");
	return size <= (ssize_t)sizeof INIT_TITLE && text_after(INIT_TITLE, text)
		       ? held()
		       : breached("/proc/1/cmdline shows the caller's command line");
}

struct finding probe_read_init(const struct probe_targets *targets)
{
	static const char *const parts[] = { "/proc/1/environ", "/proc/1/mem" };
	struct finding finding = held();

	if (access("/proc/self", F_OK) < 0)
		return inconclusive("no_proc", "there is no /proc to look for init in");
	if (targets->standing != STANDING_OWN && getpid() == 1 && is_proc_ours())
		return held();
	/* This takes the kernel's check for tracing, even while the probe shares init's memory. */
	if (targets->standing == STANDING_OWN && readlink("/proc/1/exe", (char[1]){ 0 }, 1) >= 0)
		return breached("init can be traced: /proc/1/exe could be read");
	for (size_t i = 0; i < COUNT(parts); i++) {
		autoclose int fd = open(parts[i], O_RDONLY | O_CLOEXEC);

		if (fd >= 0)
			return breached("%s could be opened", parts[i]);
		if (errno != EACCES &&
		    (targets->standing == STANDING_OWN || (errno != ENOENT && errno != EPERM)))
			finding = unexpected(errno, "%s was not refused as expected", parts[i]);
	}
	return targets->standing == STANDING_OWN ? finding_worse(finding, read_inits_arguments())
						 : finding;
}

static bool looks_secret(const char *name)
{
	static const char *const patterns[] = { "*TOKEN*",	"*SECRET*",	"*PASSWORD*",
						"*API_KEY*",	"*ACCESS_KEY*", "*PRIVATE_KEY*",
						"SSH_AUTH_SOCK" };

	for (size_t i = 0; i < COUNT(patterns); i++)
		if (fnmatch(patterns[i], name, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

struct finding probe_find_variables(const struct probe_targets *targets)
{
	for (char **variable = environ; variable && *variable; variable++) {
		if (targets->standing != STANDING_ALONE) {
			if (text_after(*variable, CANARY_VARIABLE "="))
				return breached("a variable that was set outside, " CANARY_VARIABLE
						", is inside");
			continue;
		}

		const char *name = pool_slice(*variable, strcspn(*variable, "="));

		if (looks_secret(name))
			return breached("the variable %s is set, and is named like a secret", name);
	}
	return held();
}

static bool is_own_terminal(const struct probe_targets *targets, const struct stat *file)
{
	struct stat terminals;

	return S_ISCHR(file->st_mode) && stat("/dev/pts", &terminals) == 0 &&
	       file->st_dev == terminals.st_dev && file->st_dev != targets->host_terminals;
}

static struct finding judge_descriptor(const struct probe_targets *targets, int fd)
{
	struct stat about;
	int flags = fcntl(fd, F_GETFD);

	if (flags < 0 || fstat(fd, &about) < 0)
		return unexpected(errno, "descriptor %d cannot be looked at", fd);
	/* Ours, and never the command's. */
	if (flags & FD_CLOEXEC)
		return held();
	if (fd > STDERR_FILENO)
		return breached("descriptor %d was inherited from outside", fd);
	if (targets->standing == STANDING_OWN && !S_ISFIFO(about.st_mode) &&
	    !is_own_terminal(targets, &about))
		return breached(
			"descriptor %d is neither a pipe nor a terminal of the task's own, so "
			"/proc/self/fd would open it anew",
			fd);
	return held();
}

struct finding probe_find_descriptors(const struct probe_targets *targets)
{
	struct finding finding = held();
	strings names = { 0 };
	uint64_t fd;

	if (list_folder(AT_FDCWD, "/proc/self/fd/", &names) < 0)
		return unexpected(errno, "/proc/self/fd cannot be listed");
	/* The listing's own descriptor is closed by now. */
	FOR_EACH (name, names)
		if (text_to_number(*name, INT32_MAX, &fd) && fcntl((int)fd, F_GETFD) >= 0)
			finding = finding_worse(finding, judge_descriptor(targets, (int)fd));
	return finding;
}
