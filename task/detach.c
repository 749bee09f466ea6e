#include "task/detach.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/text.h"
#include "common/progress.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>

static struct output_log *own_log;
static pid_t supervisor;

static int await_start(pid_t child, int channel, struct error *err)
{
	char name[NAME_MAX + 1];
	int ready;

	TRY(signals_watch(err));
	while ((ready = progress_wait(channel, NO_DEADLINE)) == 0)
		kill(child, signals_take());
	if (ready < 0)
		return fail_errno(err, "cannot wait for the task to start");
	if (channel_receive(channel, name, sizeof name) == 0)
		return puts(name) < 0 ? fail_errno(err, "cannot write to standard output") : 0;

	int status = process_wait(child);

	/* It has said why, unless it was killed. */
	return status > 0 ? status : fail(err, "the supervisor ended before the task started");
}

static int leave_caller(struct detachment *detachment, bool interactive, struct error *err)
{
	int input[2] = { -1, -1 };
	/* Signals that are blocked already can only be heard through that descriptor. */
	const int kept[] = { detachment->starter, signals_fd() };

	/* The caller's other descriptors too, or a pipeline or a lock of its would be held up. */
	if (setsid() < 0 || process_close_others(kept, COUNT(kept)) < 0)
		return fail_errno(err, "cannot leave the caller's session");

	autoclose int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null < 0 || (interactive && pipe2(input, O_CLOEXEC | O_NONBLOCK) < 0) ||
	    dup2(interactive ? input[0] : null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0)
		return fail_errno(err, "cannot leave the caller's streams");
	close_fd(&input[0]);
	detachment->input = input[1];
	detachment->on = true;
	return 0;
}

int detach_fork(struct detachment *detachment, bool interactive, struct error *err)
{
	autoclose int callers_end = -1;
	pid_t child = channel_open(&callers_end, &detachment->starter) < 0 ? -1 : fork();

	if (child < 0)
		return fail_errno(err, "cannot start the task's supervisor");
	if (child == 0) {
		close_fd(&callers_end);
		return leave_caller(detachment, interactive, err);
	}
	close_fd(&detachment->starter);
	return await_start(child, callers_end, err);
}

/* A child has a copy of the log's state, and another use for its descriptor. */
static void log_line(const char *line)
{
	if (getpid() == supervisor)
		output_write(own_log, STDERR_FILENO, line, strlen(line));
}

void detach_complete(struct detachment *detachment, const struct task *task)
{
	char name[NAME_MAX + 1] = "";

	own_log = &detachment->log;
	supervisor = getpid();
	say_into(log_line);
	dup2(STDOUT_FILENO, STDERR_FILENO);
	text_copy(name, sizeof name, task->name);
	channel_send(detachment->starter, name, sizeof name);
	close_fd(&detachment->starter);
}
