#include "launcher/terminal.h"

#include "core/channel.h"
#include "core/cleanup.h"
#include "core/clock.h"
#include "core/files.h"
#include "core/say.h"

#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

/* A shell sends no signal when it brings a running job to the foreground. */
#define FOREGROUND_CHECK 100
/* A task that stops itself suspends cordon only this soon after a key, as when a person asks. */
#define KEY_MEMORY SECONDS(5)

enum { TERMINAL = STDIN_FILENO };

static bool is_our_job(void)
{
	return tcgetpgrp(TERMINAL) == getpgrp();
}

/* A terminal that is not our controlling one has no background for us to be in. */
static bool is_in_foreground(void)
{
	return is_our_job() || tcgetpgrp(TERMINAL) < 0;
}

/* The next program of a pipeline may be a pager, which needs the keys and the modes for itself. */
static bool feeds_a_program(void)
{
	struct stat about;

	return fstat(STDOUT_FILENO, &about) == 0 &&
	       (S_ISFIFO(about.st_mode) || S_ISSOCK(about.st_mode));
}

int terminal_plan(struct terminal *terminal, enum wish wish, struct pty_plan *plan,
		  struct error *err)
{
	*plan = (struct pty_plan){ .channel = -1 };
	if (wish == WISH_NO || (wish == WISH_NONE && feeds_a_program()))
		return 0;
	if (tcgetattr(TERMINAL, &plan->modes) < 0)
		return wish == WISH_YES ? fail(err, "--tty needs a terminal on standard input") : 0;
	/* Otherwise the modes are those that a line editor, or another task, has set for now. */
	plan->has_modes = (plan->modes.c_lflag & ICANON) && is_in_foreground();
	ioctl(TERMINAL, TIOCGWINSZ, &plan->size);
	for (int fd = 0; fd < 3; fd++)
		plan->is_stream[fd] = are_one_file(TERMINAL, fd);
	terminal->carries_output = plan->is_stream[STDOUT_FILENO];
	if (channel_open(&terminal->channel, &plan->channel) < 0)
		return fail_errno(err, "cannot make a channel to init");
	return 0;
}

static sigset_t job_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGWINCH);
	sigaddset(&set, SIGCONT);
	sigaddset(&set, SIGTSTP);
	return set;
}

int terminal_attach(struct terminal *terminal, struct streams *streams, struct error *err)
{
	sigset_t set = job_signals();

	if (terminal->channel < 0)
		return 0;
	terminal->signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	if (terminal->signals < 0 ||
	    channel_receive_fds(terminal->channel, &terminal->master, 1) != 1 ||
	    streams_attach_terminal(streams, terminal->master) < 0)
		return fail_errno(err, "cannot take over the task's terminal");
	sigprocmask(SIG_BLOCK, &set, NULL);
	return 0;
}

static void pass_on_size(const struct terminal *terminal)
{
	struct winsize size;

	if (ioctl(TERMINAL, TIOCGWINSZ, &size) == 0)
		ioctl(terminal->master, TIOCSWINSZ, &size);
}

static void make_raw(struct terminal *terminal)
{
	struct termios found;

	terminal->raw = true;
	if (tcgetattr(TERMINAL, &found) < 0)
		return;

	struct termios raw = found;

	cfmakeraw(&raw);
	/* Whoever takes our output may print to the terminal too. */
	if (!terminal->carries_output)
		raw.c_oflag = found.c_oflag;
	/* If it is raw already, another task has made it so, and will put back what it found. */
	if (raw.c_lflag != found.c_lflag || raw.c_iflag != found.c_iflag ||
	    raw.c_oflag != found.c_oflag) {
		terminal->saved = found;
		terminal->must_restore = true;
		tcsetattr(TERMINAL, TCSANOW, &raw);
	}
	say_with_returns(!(raw.c_oflag & OPOST) && are_one_file(TERMINAL, STDERR_FILENO));
	pass_on_size(terminal);
}

static void restore(struct terminal *terminal)
{
	if (terminal->must_restore && is_in_foreground())
		tcsetattr(TERMINAL, TCSADRAIN, &terminal->saved);
	terminal->raw = terminal->must_restore = false;
	say_with_returns(false);
}

int64_t terminal_watch(struct terminal *terminal, struct streams *streams, struct pollfd watched[2])
{
	watched[0] = (struct pollfd){ .fd = terminal->signals, .events = POLLIN };
	watched[1] = (struct pollfd){ .fd = terminal->channel, .events = POLLIN };
	if (terminal->master < 0)
		return NO_DEADLINE;
	if (!terminal->raw && is_in_foreground())
		make_raw(terminal);
	streams->input_paused = !terminal->raw;

	size_t size;
	const char *keys = streams_new_input(streams, &size);

	if (size) {
		terminal->last_key = clock_now();
		terminal->interrupted = memchr(keys, terminal->saved.c_cc[VINTR], size);
	}
	return terminal->raw ? NO_DEADLINE : clock_now() + FOREGROUND_CHECK;
}

/* The whole job, as the terminal would have stopped it, so that the shell takes over. */
static void suspend(struct terminal *terminal, const struct sandbox *sandbox)
{
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	restore(terminal);
	/* Without a controlling terminal there is no shell to continue us. */
	if (tcgetpgrp(TERMINAL) >= 0 && kill(is_our_job() ? 0 : getpid(), SIGTSTP) == 0) {
		sigprocmask(SIG_UNBLOCK, &stop, NULL);
		sigprocmask(SIG_BLOCK, &stop, NULL);
	}
	terminal->task_is_stopped = false;
	terminal->last_key = 0;
	/* First, as the program may look at the size and redraw at once. */
	if (is_in_foreground())
		make_raw(terminal);
	sandbox_signal(sandbox, SIGCONT);
}

static void take_signal(struct terminal *terminal)
{
	struct signalfd_siginfo about;

	if (read(terminal->signals, &about, sizeof about) != sizeof about)
		return;
	if (about.ssi_signo == SIGWINCH)
		pass_on_size(terminal);
	/* While we were stopped, the shell may have changed the modes, or sent us to the
	 * background. */
	if (about.ssi_signo == SIGCONT)
		terminal->raw = false;
	if (about.ssi_signo == SIGTSTP) {
		terminal->last_key = clock_now();
		ioctl(terminal->master, TIOCSIG, SIGTSTP);
	}
}

void terminal_serve(struct terminal *terminal, struct streams *streams,
		    const struct sandbox *sandbox, const struct pollfd watched[2])
{
	if (terminal->master < 0)
		return;
	if (watched[0].revents)
		take_signal(terminal);
	if (watched[1].revents && channel_receive(terminal->channel, &terminal->task_is_stopped,
						  sizeof terminal->task_is_stopped) < 0) {
		terminal->task_is_stopped = false;
		close_fd(&terminal->channel);
	}
	if (terminal->task_is_stopped && terminal->last_key &&
	    clock_now() - terminal->last_key < KEY_MEMORY) {
		/* What it printed on its way out may put the screen back. */
		streams_flush_terminal(streams);
		suspend(terminal, sandbox);
		streams->input_paused = true;
	}
	streams->input_paused |= !terminal->raw;
}

void terminal_release(struct terminal *terminal)
{
	sigset_t set = job_signals();

	if (terminal->master < 0)
		return;
	restore(terminal);
	close_fd(&terminal->master);
	close_fd(&terminal->channel);
	close_fd(&terminal->signals);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
}

void terminal_pass_on_interrupt(const struct terminal *terminal, int status)
{
	/* We have it blocked. */
	if (terminal->interrupted && status == STATUS_SIGNAL_BASE + SIGINT && is_our_job())
		kill(0, SIGINT);
}
