#include "base/signals.h"

#include "base/pool.h"

#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* These come back as errors from the read or write that caused them. */
static const int ignored[] = { SIGPIPE, SIGXFSZ, SIGTTIN };

static int watcher = -1;

int signals_watch(struct error *err)
{
	static const int watched[] = { SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2 };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < COUNT(watched); i++) {
		struct sigaction current;

		if (sigaction(watched[i], NULL, &current) == 0 && current.sa_handler != SIG_IGN)
			sigaddset(&set, watched[i]);
	}
	sigprocmask(SIG_BLOCK, &set, NULL);
	for (size_t i = 0; i < COUNT(ignored); i++)
		signal(ignored[i], SIG_IGN);

	watcher = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	return watcher < 0 ? fail_errno(err, "cannot watch for signals") : 0;
}

int signals_fd(void)
{
	return watcher;
}

int signals_take(void)
{
	struct signalfd_siginfo about;

	if (watcher < 0 || read(watcher, &about, sizeof about) != sizeof about)
		return 0;
	return (int)about.ssi_signo;
}

int signals_check(struct error *err)
{
	int number = signals_take();

	if (!number)
		return 0;
	return fail_status(err, STATUS_SIGNAL_BASE + number,
			   "stopped by SIG%s before the command started", sigabbrev_np(number));
}

void signals_reset(void)
{
	sigset_t none;

	for (size_t i = 0; i < COUNT(ignored); i++)
		signal(ignored[i], SIG_DFL);
	/* Whatever the caller did with it, this is how cordon asks a child to end. */
	signal(SIGTERM, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	/* Such a child closes what it inherited, and the number may then be another file's. */
	watcher = -1;
}
