#include "task/terminal/terminal.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/say.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>

/* A shell sends no signal when it brings a running job to the foreground. */
#define FOREGROUND_CHECK 100
/* A task that stops suspends cordon only this soon after Ctrl-Z, so not of its own accord. */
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

	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (fstat(fd, &about) == 0 && (S_ISFIFO(about.st_mode) || S_ISSOCK(about.st_mode)))
			return true;
	return false;
}

static bool has_no_input(void)
{
	struct stat about;

	return fstat(STDIN_FILENO, &about) == 0 && S_ISCHR(about.st_mode) &&
	       about.st_rdev == makedev(1, 3);
}

static int open_channel(struct terminal *terminal, const struct pty_plan *plan, struct error *err)
{
	terminal->carries_output = plan->is_stream[STDOUT_FILENO];
	if (channel_open(&terminal->channel, &terminal->inner_channel) < 0)
		return fail_errno(err, "cannot make a channel to init");
	return 0;
}

int terminal_plan_unattended(struct terminal *terminal, enum tristate wanted, struct pty_plan *plan,
			     struct error *err)
{
	*plan = (struct pty_plan){ .is_stream = { true, true, true },
				   .size = { .ws_row = 24, .ws_col = 80 } };
	if (wanted == TRISTATE_YES && isatty(STDOUT_FILENO))
		ioctl(STDOUT_FILENO, TIOCGWINSZ, &plan->size);
	return wanted == TRISTATE_YES ? open_channel(terminal, plan, err) : 0;
}

int terminal_plan(struct terminal *terminal, enum tristate wanted, struct pty_plan *plan,
		  struct error *err)
{
	*plan = (struct pty_plan){ 0 };
	if (wanted == TRISTATE_NO || (wanted == TRISTATE_UNSET && feeds_a_program()))
		return 0;
	if (wanted == TRISTATE_YES && has_no_input())
		return terminal_plan_unattended(terminal, wanted, plan, err);
	if (tcgetattr(TERMINAL, &plan->modes) < 0)
		return wanted == TRISTATE_YES
			       ? fail(err, "--tty needs a terminal on standard input, or /dev/null")
			       : 0;
	/* Otherwise the modes are those that a line editor, or another task, has set for now. */
	plan->has_modes = (plan->modes.c_lflag & ICANON) && is_in_foreground();
	ioctl(TERMINAL, TIOCGWINSZ, &plan->size);
	for (int fd = 0; fd < 3; fd++)
		plan->is_stream[fd] = fd == TERMINAL || are_one_terminal(TERMINAL, fd);
	return open_channel(terminal, plan, err);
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

/* A descriptor to write to the terminal by. It stays open as long as the standard ones. */
static int find_screen(const struct terminal *terminal)
{
	if (terminal->carries_output)
		return STDOUT_FILENO;
	if (are_one_terminal(TERMINAL, STDERR_FILENO))
		return STDERR_FILENO;
	if ((fcntl(TERMINAL, F_GETFL) & O_ACCMODE) != O_RDONLY)
		return TERMINAL;
	return open("/proc/self/fd/0", O_WRONLY | O_NOCTTY | O_CLOEXEC);
}

int terminal_attach(struct terminal *terminal, struct streams *streams, struct error *err)
{
	sigset_t set = job_signals();

	if (terminal->channel < 0)
		return 0;
	terminal->signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	if (terminal->signals < 0 ||
	    channel_receive_fds(terminal->channel, &terminal->master, 1) != 1 ||
	    streams_attach_terminal(streams, terminal->master, find_screen(terminal)) < 0)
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

/* Lines that were typed ahead. Once the terminal is raw, a Ctrl-D among them reads as a NUL. */
static void pass_on_lines(const struct terminal *terminal, cc_t end_of_file)
{
	enum { LINES_MOST = 4096 };
	struct pollfd input = { .fd = TERMINAL, .events = POLLIN };
	char line[4096 + 1];

	for (int i = 0; i < LINES_MOST && poll(&input, 1, 0) == 1 && input.revents == POLLIN; i++) {
		ssize_t size = read(TERMINAL, line, sizeof line - 1);

		if (size < 0)
			return;
		if (size == 0 || line[size - 1] != '\n')
			line[size++] = (char)end_of_file;
		if (write_all(terminal->master, line, (size_t)size) < 0)
			return;
	}
}

static void make_raw(struct terminal *terminal)
{
	struct termios found;

	terminal->raw = true;
	/* For a detached task, which suspend() lets go on at once, as no shell would. */
	terminal->suspend_key = CSUSP;
	if (tcgetattr(TERMINAL, &found) < 0)
		return;
	terminal->interrupt_key = found.c_cc[VINTR];
	terminal->suspend_key = found.c_cc[VSUSP];
	if (found.c_lflag & ICANON)
		pass_on_lines(terminal, found.c_cc[VEOF]);

	struct termios raw = found;

	cfmakeraw(&raw);
	/* Whoever takes our output may print to the terminal too. */
	if (!terminal->carries_output)
		raw.c_oflag = found.c_oflag;

	/* If it is raw already, another task has made it so, and will put back what it found. */
	bool was_raw = raw.c_lflag == found.c_lflag && raw.c_iflag == found.c_iflag;

	if (!was_raw || raw.c_oflag != found.c_oflag) {
		terminal->saved = found;
		terminal->to_restore = was_raw ? RESTORE_OUTPUT : RESTORE_ALL;
		tcsetattr(TERMINAL, TCSANOW, &raw);
	}
	say_with_returns(!(raw.c_oflag & OPOST) && are_one_terminal(TERMINAL, STDERR_FILENO));
	pass_on_size(terminal);
	screens_take_input(true);
}

static void restore(struct terminal *terminal, bool has_ended)
{
	struct termios modes = terminal->saved;

	if (!is_in_foreground())
		screens_take_input(false);
	screens_restore(has_ended);
	if (terminal->to_restore == RESTORE_OUTPUT && tcgetattr(TERMINAL, &modes) == 0)
		modes.c_oflag = terminal->saved.c_oflag;
	if (terminal->to_restore != RESTORE_NOTHING && is_in_foreground())
		tcsetattr(TERMINAL, TCSADRAIN, &modes);
	terminal->raw = false;
	terminal->to_restore = RESTORE_NOTHING;
	say_with_returns(false);
}

/* Not every byte is a key: a task can make the terminal answer its queries, but with neither. */
static void note_keys(struct terminal *terminal, const char *keys, size_t size)
{
	struct termios inner;

	if (terminal->suspend_key != _POSIX_VDISABLE && memchr(keys, terminal->suspend_key, size))
		terminal->asked_to_suspend = clock_now();
	terminal->interrupted = terminal->interrupt_key != _POSIX_VDISABLE &&
				memchr(keys, terminal->interrupt_key, size) &&
				tcgetattr(terminal->master, &inner) == 0 && (inner.c_lflag & ISIG);
}

int64_t terminal_watch(struct terminal *terminal, struct streams *streams, struct pollfd watched[2])
{
	/* With the last descriptor of the master closed, the task's terminal hangs up as well. */
	if (streams->terminal_is_gone && terminal->master >= 0)
		terminal_release(terminal);
	watched[0] = (struct pollfd){ .fd = terminal->signals, .events = POLLIN };
	watched[1] = (struct pollfd){ .fd = terminal->channel, .events = POLLIN };
	if (terminal->master < 0)
		return NO_DEADLINE;
	if (!terminal->raw && is_in_foreground())
		make_raw(terminal);
	if (!terminal->raw)
		screens_take_input(false);
	streams->input_paused = !terminal->raw;

	size_t size;
	const char *keys = streams_new_input(streams, &size);

	if (size)
		note_keys(terminal, keys, size);
	return terminal->raw ? NO_DEADLINE : clock_now() + FOREGROUND_CHECK;
}

/* Until SIGCONT, which comes at the deadline at the latest: not all of the task need be stopped. */
static void stop_job(int64_t deadline)
{
	struct sigevent wake = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT };
	int64_t left = deadline == NO_DEADLINE ? 0 : deadline - clock_now();
	struct itimerspec when = { .it_value = { left / 1000, left % 1000 * 1000000 } };
	timer_t timer;
	sigset_t stop;

	if ((deadline != NO_DEADLINE && left < SECONDS(1)) ||
	    timer_create(CLOCK_BOOTTIME, &wake, &timer) < 0)
		return;
	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	/* The whole job, as the terminal would have stopped it, so that the shell takes over. */
	if (timer_settime(timer, 0, &when, NULL) == 0 &&
	    kill(is_our_job() ? 0 : getpid(), SIGTSTP) == 0) {
		sigprocmask(SIG_UNBLOCK, &stop, NULL);
		sigprocmask(SIG_BLOCK, &stop, NULL);
	}
	timer_delete(timer);
}

static void suspend(struct terminal *terminal, const struct sandbox *sandbox, int64_t deadline)
{
	restore(terminal, false);
	/* Without a controlling terminal there is no shell to continue us. */
	if (tcgetpgrp(TERMINAL) >= 0)
		stop_job(deadline);
	terminal->task_is_stopped = false;
	terminal->asked_to_suspend = 0;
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
	/* Meanwhile the shell may have changed the modes, or sent us to the background. */
	if (about.ssi_signo == SIGCONT)
		terminal->raw = false;
	if (about.ssi_signo == SIGTSTP) {
		terminal->asked_to_suspend = clock_now();
		ioctl(terminal->master, TIOCSIG, SIGTSTP);
	}
}

void terminal_serve(struct terminal *terminal, struct streams *streams,
		    const struct sandbox *sandbox, int64_t deadline, const struct pollfd watched[2])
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
	if (terminal->task_is_stopped && terminal->asked_to_suspend &&
	    clock_now() - terminal->asked_to_suspend < KEY_MEMORY) {
		/* What it printed on its way out may put the screen back. */
		streams_flush_terminal(streams);
		suspend(terminal, sandbox, deadline);
		streams->input_paused = true;
	}
	streams->input_paused |= !terminal->raw;
}

void terminal_leave_caller(struct terminal *terminal)
{
	restore(terminal, true);
}

void terminal_release(struct terminal *terminal)
{
	sigset_t set = job_signals();

	if (terminal->master < 0) {
		screens_restore(true);
		return;
	}
	restore(terminal, true);
	close_fd(&terminal->master);
	close_fd(&terminal->channel);
	close_fd(&terminal->signals);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
}

void terminal_pass_on_interrupt(const struct terminal *terminal, int status)
{
	sigset_t interrupt;

	/* We have it blocked. */
	if (!terminal->interrupted || !is_our_job() || kill(0, SIGINT) < 0)
		return;
	sigemptyset(&interrupt);
	sigaddset(&interrupt, SIGINT);
	/* bash goes on with its script unless the command has died of the signal. */
	if (status == STATUS_SIGNAL_BASE + SIGINT)
		sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
}
