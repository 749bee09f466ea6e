#include "task/containers/freeze.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/say.h"
#include "task/containers/container_event.h"
#include "task/pause.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* A process that is killed stays until its tracer has seen it go, and init waits for them all. */
static void hold(int channel, int deaths)
{
	struct pollfd watched[] = { { .fd = channel, .events = POLLIN },
				    { .fd = deaths, .events = POLLIN } };
	struct signalfd_siginfo ignored;

	do {
		while (read(deaths, &ignored, sizeof ignored) > 0 ||
		       waitpid(-1, NULL, WNOHANG | __WALL) > 0)
			;
	} while (poll(watched, COUNT(watched), -1) >= 0 && !watched[0].revents);
}

static _Noreturn void holder_main(const char *folder, pid_t init, int channel)
{
	struct error err = { 0 };
	sigset_t signals;
	int lock = -1;

	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	prctl(PR_SET_NAME, "cordon-pause");

	int deaths = process_detach(&channel, 1) < 0 ? -1 : signalfd(-1, &signals, SFD_NONBLOCK);

	if (deaths < 0)
		error_set(&err, STATUS_FAILED, errno, "no process could hold it");
	else
		lock = pause_for_long(folder, init, &err);
	if (channel_send(channel, &err, sizeof err) == 0 && lock >= 0)
		hold(channel, deaths);
	if (lock >= 0)
		pause_await_borrowers(lock);
	_exit(0);
}

static void release(struct freeze *freeze)
{
	/* Not by closing alone, as a later child may have a copy. */
	shutdown(freeze->channel, SHUT_RDWR);
	close_fd(&freeze->channel);
	process_wait(freeze->holder);
	freeze->holder = 0;
}

int freeze_begin(struct freeze *freeze, struct task *task, pid_t init, struct error *err)
{
	autoclose int far_end = -1;
	struct error outcome;

	if (freeze->holder)
		return fail(err, "Container %s is already paused", task->name);

	pid_t child = channel_open(&freeze->channel, &far_end) < 0 ? -1 : fork();

	if (child == 0)
		holder_main(task->path, init, far_end);
	if (child < 0)
		return fail_errno(err, "cannot pause %s", task->name);
	freeze->holder = child;
	close_fd(&far_end);
	if (channel_receive(freeze->channel, &outcome, sizeof outcome) < 0)
		error_set(&outcome, STATUS_FAILED, 0, "no process could hold it");
	if (!outcome.status &&
	    task_note(task, NOTE(.paused = true, .has = HAS_PAUSE), &outcome) == 0) {
		container_event(task, "pause", NULL);
		return 0;
	}
	release(freeze);
	*err = outcome;
	return fail_within(err, "cannot pause %s", task->name);
}

void freeze_end(struct freeze *freeze, struct task *task, bool is_news)
{
	struct error err;

	if (!freeze->holder)
		return;
	release(freeze);
	if (task_note(task, NOTE(.paused = false, .has = HAS_PAUSE), &err) < 0)
		complain_of(&err);
	if (is_news)
		container_event(task, "unpause", NULL);
}
