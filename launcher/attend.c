/* Behind the walls: starts the command's process, reaps, and passes signals on until it ends. */
#include "launcher/inside.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/process.h"
#include "base/signals.h"
#include "seccomp/listener.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

enum { STILL_RUNNING = -1 };

static _Noreturn void run_command(const struct attendant *own)
{
	static const struct error none;
	const int *fds = own->fds->of;
	const int kept[] = { fds[FD_START], fds[FD_PROGRAM], fds[FD_JOB_ORDER],
			     fds[FD_JOB_RESULT] };

	/* A process group of its own, for signals to reach as they would from a terminal. */
	if (pty_begin_job(own->terminal) < 0 ||
	    channel_send(fds[FD_CONTROL], &none, sizeof none) < 0 ||
	    process_close_others(kept, COUNT(kept)) < 0)
		_exit(STATUS_FAILED);
	signals_reset();
	_exit(command_main(own->plan, own->fds));
}

static int start_command(const struct attendant *own, pid_t *worker, int *deaths, struct error *err)
{
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	*deaths = signalfd(-1, &child, SFD_CLOEXEC);
	if (*deaths < 0)
		return fail_errno(err, "cannot watch for the end of the task");
	*worker = fork();
	if (*worker == 0)
		run_command(own);
	return *worker < 0 ? fail_errno(err, "cannot start the task's first process") : 0;
}

static int reap_children(int deaths, pid_t worker, int terminal_channel)
{
	struct signalfd_siginfo ignored;
	int wait_status;
	pid_t child;

	if (read(deaths, &ignored, sizeof ignored) < 0)
		return STATUS_FAILED;
	while ((child = waitpid(-1, &wait_status, WNOHANG | WUNTRACED | WCONTINUED | __WALL)) > 0) {
		if (child != worker)
			continue;
		if (WIFEXITED(wait_status) || WIFSIGNALED(wait_status))
			return process_status(wait_status);
		pty_report(terminal_channel, WIFSTOPPED(wait_status));
	}
	return STILL_RUNNING;
}

static void pass_signal(int number, pid_t worker)
{
	/* A request to stop goes to the group: a shell runs its trap only between commands. */
	bool to_group = number != SIGUSR1 && number != SIGUSR2;

	if (!to_group || kill(-worker, number) < 0)
		kill(worker, number);
	/* A job that is stopped could not act on it. */
	if (number == SIGTERM || number == SIGHUP)
		kill(-worker, SIGCONT);
}

static int take_order(const struct attendant *own, pid_t worker)
{
	int control = own->fds->of[FD_CONTROL];
	int number;

	if (channel_receive(control, &number, sizeof number) < 0)
		return STATUS_FAILED;
	/* Only init's channel comes from the supervisor. */
	if (number == ORDER_EXEC && getpid() == 1)
		exec_begin(own->plan, control);
	else
		pass_signal(number, worker);
	return STILL_RUNNING;
}

static int watch_over(const struct attendant *own, int deaths, pid_t worker)
{
	int network = own->fds->of[FD_NETWORK];
	const struct mover mover = { .supervisor = own->fds->of[FD_CONTROL],
				     .has_plain_modes = own->plan->identity.is_unmapped };
	int status = STILL_RUNNING;

	netns_offer_sockets(network);
	while (status == STILL_RUNNING) {
		struct pollfd watched[] = { { .fd = deaths, .events = POLLIN },
					    { .fd = own->fds->of[FD_CONTROL], .events = POLLIN },
					    { .fd = network, .events = POLLIN },
					    { .fd = own->listener, .events = POLLIN } };

		if (poll(watched, COUNT(watched), -1) < 0 && errno != EINTR)
			return STATUS_FAILED;
		if (watched[0].revents)
			status = reap_children(deaths, worker, own->fds->of[FD_TERMINAL]);
		if (watched[1].revents && status == STILL_RUNNING)
			status = take_order(own, worker);
		if (watched[2].revents && netns_lend_socket(network) < 0)
			close_fd(&network);
		if (watched[3].revents)
			listener_answer(own->listener, &mover);
	}
	return status;
}

int attend(const struct attendant *own, struct error *err)
{
	const int *fds = own->fds->of;
	pid_t worker = 0;
	int deaths = -1;

	TRY(start_command(own, &worker, &deaths, err));

	const int kept[] = { fds[FD_CONTROL], fds[FD_NETWORK], fds[FD_TERMINAL],
			     own->terminal,   own->listener,   deaths };

	/* The streams and the start channel must close when the command closes them. */
	if (close_range(0, 2, 0) < 0 || process_close_others(kept, COUNT(kept)) < 0)
		return STATUS_FAILED;
	return watch_over(own, deaths, worker);
}
