#include "base/process.h"

#include "base/files.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

uint64_t namespace_of_self(const char *kind)
{
	struct stat about;

	return stat(pool_format("/proc/self/ns/%s", kind), &about) == 0 ? about.st_ino : 0;
}

int process_close_others(const int *keep, size_t count)
{
	for (unsigned first = 3;;) {
		unsigned kept = ~0U;

		for (size_t i = 0; i < count; i++)
			if (keep[i] >= (int)first && (unsigned)keep[i] < kept)
				kept = (unsigned)keep[i];
		if (kept > first && close_range(first, kept - 1, 0) < 0)
			return -1;
		if (kept == ~0U)
			return 0;
		first = kept + 1;
	}
}

int process_detach(const int *keep, size_t count)
{
	int nothing = open("/dev/null", O_RDWR);

	for (int fd = 0; fd < 3; fd++)
		if (nothing < 0 || dup2(nothing, fd) < 0)
			return -1;
	return setsid() < 0 ? -1 : process_close_others(keep, count);
}

int process_die_with(pid_t parent, int signal_number)
{
	TRY(prctl(PR_SET_PDEATHSIG, signal_number, 0, 0, 0));
	errno = ESRCH;
	return getppid() == parent ? 0 : -1;
}

int process_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? STATUS_SIGNAL_BASE + WTERMSIG(wait_status)
					: WEXITSTATUS(wait_status);
}

int process_wait(pid_t child)
{
	int wait_status;

	return waitpid(child, &wait_status, 0) < 0 ? -1 : process_status(wait_status);
}

void process_end(pid_t *child)
{
	if (*child <= 0)
		return;
	kill(*child, SIGKILL);
	process_wait(*child);
	*child = 0;
}

int process_open(pid_t pid)
{
	return (int)syscall(SYS_pidfd_open, pid, 0);
}

void process_allow_many_files(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}
