#include "launcher/pty.h"

#include "base/channel.h"
#include "base/cleanup.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>

int pty_create(const struct pty_plan *plan, int channel, int *slave, struct error *err)
{
	const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;

	*slave = -1;
	if (channel < 0)
		return 0;

	autoclose int master = open("/dev/pts/ptmx", flags | O_NONBLOCK);

	if (master < 0 || unlockpt(master) < 0 ||
	    (*slave = ioctl(master, TIOCGPTPEER, flags)) < 0 || ioctl(*slave, TIOCSCTTY, 0) < 0 ||
	    ioctl(*slave, TIOCSWINSZ, &plan->size) < 0 ||
	    (plan->has_modes && tcsetattr(*slave, TCSANOW, &plan->modes) < 0))
		return fail_errno(err, "cannot make a terminal for the task");
	for (int fd = 0; fd < 3; fd++)
		if (plan->is_stream[fd] && dup2(*slave, fd) < 0)
			return fail_errno(err, "cannot set up the standard streams");
	if (channel_send_fds(channel, &master, 1) < 0)
		return fail_errno(err, "cannot hand the task's terminal to the supervisor");
	return 0;
}

int pty_begin_job(int slave)
{
	sigset_t background;

	if (slave < 0)
		return setsid();
	/* The new group begins in the background, and would be stopped for asking. */
	sigemptyset(&background);
	sigaddset(&background, SIGTTOU);
	sigprocmask(SIG_BLOCK, &background, NULL);
	return setpgid(0, 0) < 0 ? -1 : tcsetpgrp(slave, getpid());
}

void pty_report(int channel, bool stopped)
{
	/* A task can stop without end, and init must never wait for the supervisor. */
	if (channel >= 0)
		send(channel, &stopped, sizeof stopped, MSG_DONTWAIT | MSG_NOSIGNAL);
}
