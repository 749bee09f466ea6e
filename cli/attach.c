/*
 * cordon attach: joins a detached task's streams. Its output is read from its files, so no number
 * of slow readers holds it up, and its input is a pipe that its supervisor hands out.
 */
#include "base/channel.h"
#include "base/cleanup.h"
#include "base/say.h"
#include "base/signals.h"
#include "cli/commands.h"
#include "cli/outcome.h"
#include "cli/playback.h"
#include "task/control.h"

#include <limits.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <termios.h>

/* Ctrl-P and then Ctrl-Q, as in Docker. */
enum { FIRST_KEY = 0x10, SECOND_KEY = 0x11 };

struct attachment {
	bool no_input;
	bool passes_signals;
	struct task task;
	struct playback playback;
	int input;
	int resizes;
	bool is_raw;
	struct termios saved;
	bool holds_first_key;
	bool is_over; /* the user has left, and the task goes on */
	size_t waiting;
	char keys[PIPE_BUF];
};

static const struct option options[] = {
	{ "no-stdin", NULL, "pass no input on", option_set_switch,
	  offsetof(struct attachment, no_input) },
	{ "sig-proxy", NULL, "pass signals on; with --sig-proxy=false they end only this command",
	  option_set_switch, offsetof(struct attachment, passes_signals) },
	{ 0 },
};

static int fetch_input(struct attachment *self, struct error *err)
{
	autoclose int connection =
		control_send(&self->task, &(struct request){ REQUEST_INPUT }, err);

	TRY(connection);
	TRY(control_hear(&self->task, connection, REQUEST_INPUT, err));
	if (!self->no_input && control_await(connection) == 0)
		channel_receive_fds(connection, &self->input, 1);
	return 0;
}

static void pass_on_size(const struct attachment *self)
{
	struct request request = { REQUEST_SIZE };

	if (ioctl(STDIN_FILENO, TIOCGWINSZ, &request.size) == 0)
		control_ask(&self->task, &request, IGNORED);
}

static void take_terminal(struct attachment *self)
{
	sigset_t resize;

	if (!self->task.record.tty || tcgetattr(STDIN_FILENO, &self->saved) < 0)
		return;
	sigemptyset(&resize);
	sigaddset(&resize, SIGWINCH);
	sigprocmask(SIG_BLOCK, &resize, NULL);
	self->resizes = signalfd(-1, &resize, SFD_NONBLOCK | SFD_CLOEXEC);
	pass_on_size(self);

	struct termios raw = self->saved;

	cfmakeraw(&raw);
	/* cordon's own last words are in the output too, and have no carriage returns. */
	raw.c_oflag = self->saved.c_oflag;
	self->is_raw = self->input >= 0 && tcsetattr(STDIN_FILENO, TCSANOW, &raw) == 0;
	screens_take_input(self->is_raw);
}

static void read_keys(struct attachment *self)
{
	char typed[sizeof self->keys - 1];
	ssize_t got = read(STDIN_FILENO, typed, sizeof typed);

	if (got <= 0)
		close_fd(&self->input);
	else
		screens_note_input(typed, (size_t)got);
	for (ssize_t i = 0; i < got && !self->is_over; i++) {
		self->is_over = self->holds_first_key && typed[i] == SECOND_KEY;
		if (self->holds_first_key && !self->is_over)
			self->keys[self->waiting++] = FIRST_KEY;
		self->holds_first_key = self->is_raw && typed[i] == FIRST_KEY;
		if (!self->holds_first_key && !self->is_over)
			self->keys[self->waiting++] = typed[i];
	}
}

/* A pipe takes so few bytes all at once or not at all. */
static void pass_on_keys(struct attachment *self)
{
	if (self->waiting &&
	    (write(self->input, self->keys, self->waiting) >= 0 || errno != EAGAIN))
		self->waiting = 0;
}

static void take_signal(struct attachment *self)
{
	const struct request request = { REQUEST_SIGNAL, signals_take() };

	/* That a terminal was closed is no reason for a detached task to end. */
	if (!self->passes_signals || request.signal == SIGHUP)
		self->is_over = true;
	else
		control_ask(&self->task, &request, IGNORED);
}

static int relay(struct attachment *self, struct error *err)
{
	autoendvigil struct vigil vigil = vigil_begin(&self->task, true);
	struct signalfd_siginfo ignored;

	while (!self->is_over && task_is_locked(&self->task)) {
		int more = playback_play(&self->playback, err);
		struct pollfd watched[] = {
			{ .fd = self->input < 0 || self->waiting ? -1 : STDIN_FILENO,
			  .events = POLLIN },
			{ .fd = signals_fd(), .events = POLLIN },
			{ .fd = self->resizes, .events = POLLIN },
			{ .fd = self->waiting ? self->input : -1, .events = POLLOUT },
		};

		TRY(more);
		if (more)
			poll(watched, COUNT(watched), 0);
		else
			vigil_sleep(&vigil, watched, COUNT(watched));
		if (watched[0].revents)
			read_keys(self);
		pass_on_keys(self);
		if (watched[1].revents)
			take_signal(self);
		if (watched[2].revents && read(self->resizes, &ignored, sizeof ignored) > 0)
			pass_on_size(self);
	}
	return self->is_over ? 0 : playback_play_all(&self->playback, err);
}

static int attach_main(const char *const *words, struct error *err)
{
	static struct attachment self = { .passes_signals = true, .input = -1, .resizes = -1 };
	strings operands = { 0 };
	static struct state state;

	TRY(subcommand_parse_task(&subcommand_attach, &self, words, 1, 1, &operands, err));
	TRY(state_open(&state, err));
	TRY(task_find(&state, operands.items[0], &self.task, err));
	TRY(playback_begin(&self.playback, &self.task, err));
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (screen_open(fd, &self.playback.screens[fd]) < 0)
			return fail_errno(err, "cannot take over the terminal");
	TRY(playback_catch_up(&self.playback, err));
	self.playback.reader.follows = true;
	TRY(signals_watch(err));
	TRY(fetch_input(&self, err));
	take_terminal(&self);

	int result = relay(&self, err);

	screens_restore(true);
	if (self.is_raw)
		tcsetattr(STDIN_FILENO, TCSADRAIN, &self.saved);
	TRY(result);
	if (!self.is_over)
		return outcome_await(&self.task, err);
	say("%s goes on", self.task.name);
	return 0;
}

const struct subcommand subcommand_attach = {
	"attach", "[OPTIONS] TASK", "Join a detached task's input and output; Ctrl-P Ctrl-Q leaves",
	options,  attach_main,
};
