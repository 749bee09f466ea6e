#include "base/spawn.h"

#include "base/process.h"
#include "base/signals.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

/* By way of numbers that none of them is to have, so that none overwrites another. */
static int arrange_descriptors(const struct spawn *wanted, int *program)
{
	int moved[SPAWN_DESCRIPTORS_MOST];
	int count = wanted->fd_count < 3 ? 3 : (int)wanted->fd_count;

	errno = EMFILE;
	TRY(SPAWN_DESCRIPTORS_MOST - count);
	if (!wanted->file)
		TRY(*program = fcntl(wanted->program, F_DUPFD_CLOEXEC, count));
	for (int i = 0; i < count; i++) {
		moved[i] = (size_t)i < wanted->fd_count ? wanted->fds[i] : -1;
		if (moved[i] < 0 && i < 3)
			TRY(moved[i] = open("/dev/null", O_RDWR | O_CLOEXEC));
		if (moved[i] >= 0)
			TRY(moved[i] = fcntl(moved[i], F_DUPFD_CLOEXEC, count));
	}
	for (int i = 0; i < count; i++)
		if (moved[i] < 0)
			close(i);
		else
			TRY(dup2(moved[i], i));
	return wanted->is_callers ? 0 : close_range((unsigned)count, ~0U, CLOSE_RANGE_CLOEXEC);
}

static int become(const struct spawn *wanted, pid_t parent, struct error *err)
{
	char *const *arguments = (char *const *)wanted->arguments;
	char *const *environment =
		wanted->environment ? (char *const *)wanted->environment : (char *[]){ NULL };
	int program = -1;

	if (arrange_descriptors(wanted, &program) < 0)
		return fail_errno(err, "cannot set up the descriptors of %s", arguments[0]);
	if (wanted->user)
		TRY(user_become(*wanted->user, err));
	if ((!wanted->keeps_session && setsid() < 0) ||
	    (wanted->death_signal && process_die_with(parent, wanted->death_signal) < 0))
		return fail_errno(err, "cannot detach %s", arguments[0]);
	if (wanted->directory && chdir(wanted->directory) < 0)
		return fail_errno(err, "cannot enter %s", wanted->directory);
	signals_reset();
	if (!wanted->file)
		fexecve(program, arguments, environment);
	else if (wanted->is_callers)
		execvpe(wanted->file, arguments, environment);
	else
		execve(wanted->file, arguments, environment);
	return fail_errno(err, "cannot run %s", wanted->file ? wanted->file : arguments[0]);
}

pid_t spawn(const struct spawn *wanted, struct error *err)
{
	pid_t parent = getpid();
	pid_t child = fork();

	if (child < 0)
		return fail_errno(err, "cannot start %s", wanted->arguments[0]);
	if (child == 0) {
		become(wanted, parent, err);
		/* Not complain(), whose sink may be a descriptor that now means something else. */
		dprintf(STDERR_FILENO, "%s%s\n",
			wanted->is_quoted ? "" : "cordon: ", text_printable(err->text));
		_exit(err->code == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE);
	}
	return child;
}

int spawn_settle(const char *name, struct error *err)
{
	if (prctl(PR_SET_NAME, name, 0, 0, 0) < 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return fail_errno(err, "cannot close %s to other processes", name);
	return 0;
}
