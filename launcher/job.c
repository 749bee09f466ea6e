/* Behind the walls: starts a job, and attends to it until it ends. */
#include "task/sandbox.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/process.h"
#include "base/signals.h"
#include "seccomp/plain_modes.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

enum { STILL_RUNNING = -1 };

static _Noreturn void run_job(const struct plan *plan, const struct job *job, int control,
			      int terminal)
{
	static const struct error none;

	/* A process group of its own, for signals to reach as they would from a terminal. */
	if (pty_begin_job(terminal) < 0 || channel_send(control, &none, sizeof none) < 0 ||
	    process_close_others((int[]){ job->extra, job->program, job->order }, 3) < 0)
		_exit(STATUS_FAILED);
	signals_reset();
	environ = (char **)plan->environment.items;
	_exit(job->main(job->context, job->extra));
}

static int start_job(const struct plan *plan, const struct job *job, int control, int terminal,
		     pid_t *worker, int *deaths, struct error *err)
{
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	*deaths = signalfd(-1, &child, SFD_CLOEXEC);
	if (*deaths < 0)
		return fail_errno(err, "cannot watch for the end of the task");

	/*
	 * Lending a job that soon execs our memory, instead of a copy, saves a tenth of a launch.
	 * It never returns from here, and init has no further use for what it changes: the heap and
	 * the environment. Meanwhile init sleeps, and the job's own channel tells it when to give
	 * up.
	 */
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	pid_t started = job->execs ? vfork() : fork();

	if (started == 0)
		run_job(plan, job, control, terminal);
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	*worker = started;
	return started < 0 ? fail_errno(err, "cannot start the task's first process") : 0;
}

static int reap_children(int deaths, pid_t worker, const struct pty_plan *pty)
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
		pty_report(pty, WIFSTOPPED(wait_status));
	}
	return STILL_RUNNING;
}

static void pass_signal(int number, pid_t worker)
{
	/*
	 * A request to stop goes to the whole group: a shell runs its trap only between commands.
	 */
	bool to_group = number != SIGUSR1 && number != SIGUSR2;

	if (!to_group || kill(-worker, number) < 0)
		kill(worker, number);
	/* A job that is stopped could not act on it. */
	if (number == SIGTERM || number == SIGHUP)
		kill(-worker, SIGCONT);
}

static int take_order(const struct plan *plan, const struct job *job, int control, pid_t worker)
{
	int number;

	if (channel_receive(control, &number, sizeof number) < 0)
		return STATUS_FAILED;
	if (number == ADMIT_A_GUEST && job->admit)
		job->admit(plan, job, control);
	else
		pass_signal(number, worker);
	return STILL_RUNNING;
}

static int watch_over(const struct plan *plan, const struct job *job, struct attendance own,
		      int deaths, pid_t worker)
{
	int handover = job->handover;
	int status = STILL_RUNNING;
	int patience = PROCESS_REST_AFTER;

	netns_offer_sockets(handover);
	while (status == STILL_RUNNING) {
		struct pollfd watched[] = { { .fd = deaths, .events = POLLIN },
					    { .fd = own.control, .events = POLLIN },
					    { .fd = handover, .events = POLLIN },
					    { .fd = own.listener, .events = POLLIN } };
		int ready = poll(watched, COUNT(watched), patience);

		if (ready < 0 && errno != EINTR)
			return STATUS_FAILED;
		if (ready == 0) {
			process_rest();
			patience = -1;
		}
		if (watched[0].revents)
			status = reap_children(deaths, worker, job->pty);
		if (watched[1].revents && status == STILL_RUNNING)
			status = take_order(plan, job, own.control, worker);
		if (watched[2].revents && netns_lend_socket(handover) < 0)
			close_fd(&handover);
		if (watched[3].revents)
			plain_modes_answer(own.listener);
	}
	return status;
}

int job_attend(const struct plan *plan, const struct job *job, struct attendance own)
{
	struct error err = { 0 };
	pid_t worker = 0;
	int deaths = -1;

	if (start_job(plan, job, own.control, own.terminal, &worker, &deaths, &err) < 0) {
		channel_send(own.control, &err, sizeof err);
		return STATUS_FAILED;
	}

	const int kept[] = { own.control, own.terminal,	 own.listener,
			     deaths,	  job->handover, job->pty ? job->pty->channel : -1 };

	/* The streams and the job's channel must close when the job closes them. */
	if (close_range(0, 2, 0) < 0 || process_close_others(kept, COUNT(kept)) < 0)
		return STATUS_FAILED;
	return watch_over(plan, job, own, deaths, worker);
}
