#include "common/progress.h"

#include "base/clock.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/text.h"

#include <poll.h>
#include <unistd.h>

#define TERMINAL_PAUSE 500
#define LOG_PAUSE SECONDS(30)

static struct {
	const char *doing;
	pid_t process; /* a child has a copy of this, and must stay silent */
	int64_t began;
	int64_t due;
	int percent;
} shown;

bool progress_begin(const char *doing)
{
	if (shown.doing)
		return false;
	shown.doing = doing;
	shown.process = getpid();
	shown.began = clock_now();
	shown.due = shown.began + TERMINAL_PAUSE;
	shown.percent = -1;
	return true;
}

void progress_end(const bool *showing)
{
	if (*showing) {
		say_in_passing("");
		shown.doing = NULL;
	}
}

void progress_percent(int percent)
{
	shown.percent = percent;
}

static void show(int64_t now)
{
	bool on_terminal = isatty(STDERR_FILENO);
	char line[64] = "";

	text_append(line, sizeof line, "%s, %lld s", shown.doing,
		    (long long)((now - shown.began) / SECONDS(1)));
	if (shown.percent >= 0)
		text_append(line, sizeof line, ", %d%%", shown.percent);
	/* From the background it would draw over the prompt. */
	if (on_terminal && (tcgetpgrp(STDERR_FILENO) == getpgrp() || tcgetpgrp(STDERR_FILENO) < 0))
		say_in_passing(line);
	else if (!on_terminal && now - shown.began >= LOG_PAUSE)
		say("%s", line);
	shown.due = now + (on_terminal ? TERMINAL_PAUSE : LOG_PAUSE);
}

int64_t progress_tick(int64_t deadline)
{
	if (!shown.doing || shown.process != getpid())
		return deadline;
	if (clock_now() >= shown.due)
		show(clock_now());
	return shown.due < deadline ? shown.due : deadline;
}

int progress_wait(int fd, int64_t deadline)
{
	struct pollfd watched[] = { { .fd = fd, .events = POLLIN },
				    { .fd = signals_fd(), .events = POLLIN } };

	TRY(poll(watched, COUNT(watched), clock_until(progress_tick(deadline))));
	return watched[0].revents != 0;
}
