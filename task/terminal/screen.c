#include "task/terminal/screen.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/pool.h"
#include "base/say.h"
#include "task/terminal/screen_filter.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <termios.h>
#include <unistd.h>

/* Not every terminal answers, and one that does may be at the end of a slow link. */
#define SILENCE_MOST SECONDS(2)
#define ANSWERS_WAIT_MOST SECONDS(10)
/* Ends a control string, sets plain ASCII, and erases what the task has left on the line. */
#define CLEAN_LINE "\033\\\033[0m\033(B\017\033[K"

struct screen {
	int fd;
	unsigned int device;
	bool is_input;	/* standard input is this terminal too */
	bool is_errors; /* and so is standard error */
	char *queue;	/* behind filter.out */
	size_t queued;
	size_t sent;
	size_t status_answers;
	size_t matched; /* how much of one more has been read */
	struct screen_filter filter;
};

/* One for each standard descriptor at most. */
static struct screen slots[3];
static LIST(struct screen) screens = { .items = slots };

/* By the device, as /dev/tty is another file than the terminal that it stands for. */
bool are_one_terminal(int left, int right)
{
	unsigned int one;
	unsigned int other;

	return isatty(left) && isatty(right) && ioctl(left, TIOCGDEV, &one) == 0 &&
	       ioctl(right, TIOCGDEV, &other) == 0 && one == other;
}

int screen_open(int fd, struct screen **screen)
{
	unsigned int device = 0;

	*screen = NULL;
	if (!isatty(fd))
		return 0;
	ioctl(fd, TIOCGDEV, &device);
	FOR_EACH (known, screens)
		if (known->device == device)
			*screen = known;
	if (*screen)
		return 0;
	errno = EMFILE;
	if (screens.count == COUNT(slots))
		return -1;

	struct screen *added = &slots[screens.count];

	*added = (struct screen){ .fd = fd,
				  .device = device,
				  .is_input = are_one_terminal(fd, STDIN_FILENO),
				  .is_errors = are_one_terminal(fd, STDERR_FILENO) };
	added->filter.out = open_memstream(&added->queue, &added->queued);
	added->filter.lexer.string = malloc(sizeof *added->filter.lexer.string);
	if (!added->filter.out || !added->filter.lexer.string)
		return -1;
	*screen = &slots[screens.count++];
	return 0;
}

bool screen_is_backed_up(const struct screen *screen)
{
	return screen->sent < screen->queued;
}

static void empty_queue(struct screen *screen)
{
	rewind(screen->filter.out);
	fflush(screen->filter.out);
	screen->sent = 0;
}

/* No more than a terminal that is ready takes without blocking. */
static int send_some(struct screen *screen)
{
	TRY(fflush(screen->filter.out));

	size_t waiting = screen->queued - screen->sent;
	ssize_t wrote =
		waiting ? write(screen->fd, screen->queue + screen->sent, MIN(waiting, PIPE_BUF))
			: 0;

	if (wrote < 0 && errno == EAGAIN)
		return 0;
	screen->sent += wrote < 0 ? waiting : (size_t)wrote;
	if (!screen_is_backed_up(screen))
		empty_queue(screen);
	return wrote < 0 ? -1 : 0;
}

static int send_all(struct screen *screen)
{
	TRY(send_some(screen));
	while (screen_is_backed_up(screen)) {
		poll(&(struct pollfd){ .fd = screen->fd, .events = POLLOUT }, 1, -1);
		TRY(send_some(screen));
	}
	return 0;
}

ssize_t screen_write(struct screen *screen, const char *bytes, size_t size)
{
	size_t taken = screen_is_backed_up(screen) ? 0 : size;

	screen_filter_feed(&screen->filter, bytes, taken);
	if (screen->is_errors && screen->filter.passed_escapes)
		say_with_prefix(CLEAN_LINE);
	TRY(send_some(screen));
	return (ssize_t)taken;
}

int screen_write_all(struct screen *screen, const char *bytes, size_t size)
{
	TRY(send_all(screen));
	TRY(screen_write(screen, bytes, size));
	return send_all(screen);
}

void screen_catch_up(struct screen *screen, const char *bytes, size_t size)
{
	screen_filter_feed(&screen->filter, bytes, size);
	screen_filter_undo(&screen->filter);
	empty_queue(screen);
}

void screens_resume(void)
{
	FOR_EACH (screen, screens) {
		screen_filter_redo(&screen->filter);
		send_all(screen);
	}
}

void screens_replay(bool on)
{
	FOR_EACH (screen, screens)
		screen->filter.is_replay = on;
}

void screens_take_input(bool taken)
{
	FOR_EACH (screen, screens) {
		if (!screen->is_input || screen->filter.has_input == taken)
			continue;
		screen->filter.has_input = taken;
		if (taken) {
			screen_filter_redo(&screen->filter);
			send_all(screen);
		}
	}
}

void screens_note_input(const char *bytes, size_t size)
{
	FOR_EACH (screen, screens) {
		for (size_t i = 0; i < size && screen->is_input &&
				   screen->status_answers < screen->filter.status_queries;
		     i++) {
			screen->matched = bytes[i] == STATUS_ANSWER[screen->matched]
						  ? screen->matched + 1
						  : bytes[i] == STATUS_ANSWER[0];
			if (screen->matched == strlen(STATUS_ANSWER)) {
				screen->status_answers++;
				screen->matched = 0;
			}
		}
	}
}

void screens_note_piped(const char *bytes, size_t size)
{
	FOR_EACH (screen, screens)
		if (screen->is_errors && memchr(bytes, '\033', size))
			say_with_prefix(CLEAN_LINE);
}

/*
 * A terminal answers in order, so after the answer to one last query nothing more is on its way.
 * Byte by byte, so that keys which are typed behind that answer are left for the shell.
 */
static void discard_answers(struct screen *screen)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	int64_t deadline = clock_now() + ANSWERS_WAIT_MOST;
	char byte;

	fputs(STATUS_QUERY, screen->filter.out);
	screen->filter.status_queries++;
	if (send_all(screen) < 0)
		return;
	while (screen->status_answers < screen->filter.status_queries) {
		if (clock_now() >= deadline || poll(&input, 1, SILENCE_MOST) != 1 ||
		    read(STDIN_FILENO, &byte, 1) != 1) {
			tcflush(STDIN_FILENO, TCIFLUSH);
			screen->status_answers = screen->filter.status_queries;
		} else {
			screens_note_input(&byte, 1);
		}
	}
}

void screens_restore(bool has_ended)
{
	FOR_EACH (screen, screens) {
		struct screen_filter *filter = &screen->filter;

		if (has_ended)
			screen_filter_finish(filter);
		screen_filter_undo(filter);
		if (send_all(screen) == 0 && filter->has_input && filter->expects_input)
			discard_answers(screen);
		filter->has_input = filter->expects_input = false;
	}
}
