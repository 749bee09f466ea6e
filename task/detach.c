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

struct start_news {
	char name[NAME_MAX + 1];
	int failure;
};

static struct output_log *own_log;
static pid_t supervisor;

static int tell_of_start(const struct start_news *news, pid_t child, struct error *err)
{
	if (puts(news->name) < 0)
		return fail_errno(err, "cannot write to standard output");
	if (!news->failure)
		return 0;
	/* So that its name is free by then, if --rm is to free it. */
	process_wait(child);
	return fail_status(
		err, news->failure, "cannot start %s: %s", news->name,
		news->failure == STATUS_NOT_FOUND
			? "executable file not found; name a command that the image has"
			: "its command cannot be executed; check its mode and its format");
}

static int await_start(pid_t child, int channel, struct error *err)
{
	struct start_news news;
	int ready;

	TRY(signals_watch(err));
	while ((ready = progress_wait(channel, NO_DEADLINE)) == 0)
		kill(child, signals_take());
	if (ready < 0)
		return fail_errno(err, "cannot wait for the task to start");
	if (channel_receive(channel, &news, sizeof news) == 0)
		return tell_of_start(&news, child, err);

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

static void speak_into_log(struct detachment *detachment)
{
	own_log = &detachment->log;
	supervisor = getpid();
	say_into(log_line);
}

void detach_complete(struct detachment *detachment, const struct task *task, int failure)
{
	struct start_news news = { .failure = failure };

	speak_into_log(detachment);
	dup2(STDOUT_FILENO, STDERR_FILENO);
	text_copy(news.name, sizeof news.name, task->name);
	channel_send(detachment->starter, &news, sizeof news);
	close_fd(&detachment->starter);
}

/* The terminal tells only its own session of a new size. */
static void pass_on_resize(int number)
{
	int code = errno;

	kill(supervisor, number);
	errno = code;
}

int detach_fork_behind(struct detachment *detachment, struct error *err)
{
	autoclose int callers_end = -1;
	pid_t child = channel_open(&callers_end, &detachment->starter) < 0 ? -1 : fork();

	if (child < 0)
		return fail_errno(err, "cannot start the task's supervisor");
	if (child == 0) {
		const int kept[] = { detachment->starter, signals_fd() };

		close_fd(&callers_end);
		if (setsid() < 0 || process_close_others(kept, COUNT(kept)) < 0)
			return fail_errno(err, "cannot leave the caller's session");
		return 0;
	}
	close_fd(&detachment->starter);
	supervisor = child;
	sigaction(SIGWINCH,
		  &(struct sigaction){ .sa_handler = pass_on_resize, .sa_flags = SA_RESTART },
		  NULL);

	int status = process_wait(child);

	return status < 0 ? fail_errno(err, "cannot wait for the task") : status;
}

void detach_from_streams(struct detachment *detachment)
{
	autoclose int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	speak_into_log(detachment);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	close_fd(&detachment->starter);
}
