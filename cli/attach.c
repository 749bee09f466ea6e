/*
 * cordon attach: joins a detached task's streams. Its output is read from its files, so no number
 * of slow readers holds it up, and its input is a pipe that its supervisor hands out.
 *
 * For a task with a terminal the screen is rebuilt in two ways, since neither is enough. The end of
 * its output is shown again, which serves a shell, and programs that draw only what has changed.
 * Then its terminal changes size for a moment, at which a full-screen program draws everything.
 */
#include "base/channel.h"
#include "base/cleanup.h"
#include "base/files.h"
#include "base/say.h"
#include "base/signals.h"
#include "cli/commands.h"
#include "cli/outcome.h"
#include "cli/playback.h"
#include "task/control.h"
#include "task/terminal/detach_keys.h"

#include <limits.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <termios.h>

#define REPLAY_MOST KIB(256)
/* For the program to read the other size. Node passes no signal on if it finds the size as it was.
 */
#define RESIZE_PAUSE 150

struct attachment {
	bool no_input;
	bool passes_signals;
	struct task task;
	struct playback playback;
	int input;
	int job_signals;
	bool is_raw;
	struct termios saved;
	struct detach_keys detach_keys;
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

static bool shows_its_terminal(const struct attachment *self)
{
	return self->task.record.tty && self->playback.screens[STDOUT_FILENO];
}

static void pass_on_size(const struct attachment *self, unsigned short narrower)
{
	struct request request = { REQUEST_SIZE };

	if (!self->task.record.tty || (ioctl(STDIN_FILENO, TIOCGWINSZ, &request.size) < 0 &&
				       ioctl(STDOUT_FILENO, TIOCGWINSZ, &request.size) < 0))
		return;
	if (request.size.ws_col > narrower)
		request.size.ws_col -= narrower;
	control_ask(&self->task, &request, IGNORED);
}

static void have_it_redraw(const struct attachment *self)
{
	if (shows_its_terminal(self)) {
		pass_on_size(self, 1);
		poll(NULL, 0, RESIZE_PAUSE);
	}
	pass_on_size(self, 0);
}

/* Besides those of signals_watch(): the ones that would stop or end us with the terminal as it is.
 */
static int watch_job_signals(struct attachment *self, struct error *err)
{
	static const int numbers[] = { SIGWINCH, SIGTSTP, SIGALRM, SIGXCPU };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < COUNT(numbers); i++)
		sigaddset(&set, numbers[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	self->job_signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	return self->job_signals < 0 ? fail_errno(err, "cannot watch for signals") : 0;
}

static void make_raw(struct attachment *self)
{
	if (!self->task.record.tty || self->input < 0 || tcgetattr(STDIN_FILENO, &self->saved) < 0)
		return;

	struct termios raw = self->saved;
	bool carries_output = are_one_terminal(STDIN_FILENO, STDOUT_FILENO);

	cfmakeraw(&raw);
	/* Whoever takes our output may print to the terminal too. */
	if (!carries_output)
		raw.c_oflag = self->saved.c_oflag;
	self->is_raw = tcsetattr(STDIN_FILENO, TCSANOW, &raw) == 0;
	self->playback.is_raw = self->is_raw && carries_output;
	say_with_returns(self->playback.is_raw && are_one_terminal(STDIN_FILENO, STDERR_FILENO));
}

static void give_terminal_back(struct attachment *self, bool is_for_good)
{
	screens_restore(is_for_good);
	if (self->is_raw)
		tcsetattr(STDIN_FILENO, TCSADRAIN, &self->saved);
	self->is_raw = self->playback.is_raw = false;
	say_with_returns(false);
}

/* Output that starts in the middle may go up and erase lines, which are not to be the user's. */
static void scroll_screen_away(void)
{
	struct winsize size = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	for (unsigned row = 0; row < size.ws_row; row++)
		write_all(STDOUT_FILENO, "\n", 1);
}

static int replay(struct attachment *self, struct error *err)
{
	int is_cut = playback_catch_up(&self->playback, REPLAY_MOST, err);

	TRY(is_cut);
	if (is_cut)
		scroll_screen_away();
	screens_resume();
	screens_replay(true);

	int result = playback_play_all(&self->playback, err);

	screens_replay(false);
	return result;
}

static void suspend(struct attachment *self)
{
	give_terminal_back(self, false);
	/* Without a controlling terminal there is no shell to continue us. */
	if (tcgetpgrp(STDIN_FILENO) >= 0 || tcgetpgrp(STDOUT_FILENO) >= 0)
		kill(getpid(), SIGSTOP);
	make_raw(self);
	screens_resume();
	screens_take_input(self->is_raw);
	have_it_redraw(self);
}

static void take_job_signal(struct attachment *self)
{
	struct signalfd_siginfo about;

	if (read(self->job_signals, &about, sizeof about) != sizeof about)
		return;
	if (about.ssi_signo == SIGWINCH)
		pass_on_size(self, 0);
	else if (about.ssi_signo == SIGTSTP)
		suspend(self);
	else
		self->is_over = true;
}

static void read_keys(struct attachment *self)
{
	char typed[sizeof self->keys - DETACH_HELD_MOST];
	ssize_t got = read(STDIN_FILENO, self->is_raw ? typed : self->keys, sizeof typed);

	if (got <= 0) {
		close_fd(&self->input);
	} else if (self->is_raw) {
		screens_note_input(typed, (size_t)got);
		self->waiting =
			detach_keys_sift(&self->detach_keys, typed, (size_t)got, self->keys);
		self->is_over = self->detach_keys.were_typed;
	} else {
		self->waiting = (size_t)got;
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

	while (!self->is_over && task_is_locked(&self->task)) {
		int more = playback_play(&self->playback, err);
		struct pollfd watched[] = {
			{ .fd = self->input < 0 || self->waiting ? -1 : STDIN_FILENO,
			  .events = POLLIN },
			{ .fd = signals_fd(), .events = POLLIN },
			{ .fd = self->job_signals, .events = POLLIN },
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
		if (watched[2].revents)
			take_job_signal(self);
	}
	return self->is_over ? 0 : playback_play_all(&self->playback, err);
}

static int join(struct attachment *self, struct error *err)
{
	make_raw(self);
	if (shows_its_terminal(self))
		TRY(replay(self, err));
	self->playback.reader.follows = true;
	screens_take_input(self->is_raw);
	have_it_redraw(self);
	return relay(self, err);
}

static int attach_main(const char *const *words, struct error *err)
{
	static struct attachment self = { .passes_signals = true, .input = -1, .job_signals = -1 };
	strings operands = { 0 };
	static struct state state;

	TRY(subcommand_parse_task(&subcommand_attach, &self, words, 1, 1, &operands, err));
	TRY(state_open(&state, err));
	TRY(task_find(&state, operands.items[0], &self.task, err));
	TRY(playback_begin(&self.playback, &self.task, err));
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (screen_open(fd, &self.playback.screens[fd]) < 0)
			return fail_errno(err, "cannot take over the terminal");
	if (!shows_its_terminal(&self))
		TRY(playback_catch_up(&self.playback, 0, err));
	TRY(signals_watch(err));
	TRY(watch_job_signals(&self, err));
	TRY(fetch_input(&self, err));

	int result = join(&self, err);

	give_terminal_back(&self, true);
	TRY(result);
	if (!self.is_over)
		return outcome_await(&self.task, err);
	/* Not behind the task's prompt. */
	if (self.playback.screens[STDOUT_FILENO] && self.playback.within_line[STDOUT_FILENO])
		write_all(STDOUT_FILENO, "\n", 1);
	say("%s goes on", self.task.name);
	return 0;
}

const struct subcommand subcommand_attach = {
	"attach", "[OPTIONS] TASK", "Join a detached task's input and output; Ctrl-P Ctrl-Q leaves",
	options,  attach_main,
};
