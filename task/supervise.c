/* The supervisor's loop, while the command runs. */
#include "task/run.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/say.h"
#include "base/signals.h"
#include "common/fate.h"
#include "common/units.h"
#include "task/background_reap.h"
#include "task/containers/freeze.h"
#include "task/control.h"
#include "task/exec.h"
#include "task/home/home.h"
#include "task/network/open_ports.h"
#include "task/secrets/sought.h"
#include "task/stopping.h"

#include <malloc.h>
#include <signal.h>

/* Between the request to stop and SIGKILL. */
#define GRACE SECONDS(10)
/* How long the reaper leaves a supervisor alone past that, to kill the task itself. */
#define KILL_ALLOWANCE MINUTES(1)

enum {
	SIGNALS,
	INIT,
	REQUESTS,
	CLIENT,
	BROKER,
	COVERS,
	STORAGE,
	EGRESS = STORAGE + STORAGE_WATCHED,
	TERMINAL = EGRESS + 2,
	STREAMS = TERMINAL + 2,
	EXECS = STREAMS + STREAM_COUNT,
	WATCHED_MOST = EXECS + EXECS_MOST
};

struct supervision {
	struct run *run;
	struct ending ending;
	enum { RUNNING, STOPPING, KILLED } stage;
	int64_t rest;
	struct pending_execs execs;
	struct freeze freeze;
};

/* A `grace` of -1 leaves the deadline as it is. A later request can only bring the end nearer. */
static void begin_stopping(struct supervision *watch, enum task_cause cause, int64_t grace)
{
	struct run *run = watch->run;
	bool is_first = watch->stage == RUNNING;

	/* One that is paused could not act on the request. */
	freeze_end(&watch->freeze, &run->task, true);
	/* Once the command has ended, only its output is still being waited for. */
	if (is_first && run->sandbox.init)
		watch->ending.cause = cause;
	if (is_first)
		watch->stage = STOPPING;
	if (run->idleness.due != NO_DEADLINE)
		idleness_end(&run->idleness, &run->task);
	if (watch->stage == KILLED || grace < 0 ||
	    (!is_first && clock_now() + grace >= run->deadline))
		return;
	/* A long grace is no way round the timeout. */
	run->deadline = clock_now() + grace - GRACE > run->deadline ? run->deadline + GRACE
								    : clock_now() + grace;
	task_note(&run->task, NOTE(.deadline = run->deadline + KILL_ALLOWANCE), IGNORED);
}

static void pass_on_signal(struct supervision *watch)
{
	int number = signals_take();
	bool is_request_to_stop = number == SIGTERM || number == SIGHUP;

	if (!number)
		return;
	if (watch->run->sandbox.init && (is_request_to_stop || number == SIGINT))
		container_note_signal(watch->run, number);
	sandbox_signal(&watch->run->sandbox, number);
	/* A program may take Ctrl-C for an ordinary key, so that starts no countdown. */
	if (is_request_to_stop || (number == SIGINT && !watch->run->sandbox.init))
		begin_stopping(watch, CAUSE_STOPPED, GRACE);
}

static void signal_task(struct supervision *watch, int number)
{
	watch->execs.are_too_late |= number == SIGKILL;
	sandbox_signal(&watch->run->sandbox, number);
}

/* Only this process knows their values. */
static void scrub(const struct run *run, int peer, struct error *answer)
{
	POOL_SCOPE;
	autoclose int layer = -1;

	if (control_await(peer) < 0 || channel_receive_fds(peer, &layer, 1) != 1) {
		error_set(answer, STATUS_FAILED, errno, "the supervisor got no snapshot to search");
		return;
	}
	home_secrets_remove(layer, TASK_HOME, secrets_to_seek(run), "snapshot");
	home_settle_in_root(layer, run->task.record.root_home, secrets_to_seek(run));
}

/* Its timeout goes on meanwhile, but to be paused is not to be idle. */
static int pause_it(struct supervision *watch, struct error *err)
{
	struct run *run = watch->run;

	if (watch->stage != RUNNING)
		return fail(err, "%s is being stopped, and cannot be paused", run->task.name);
	TRY(freeze_begin(&watch->freeze, &run->task, run->sandbox.init, err));
	idleness_end(&run->idleness, &run->task);
	return 0;
}

static int unpause_it(struct supervision *watch, struct error *err)
{
	struct run *run = watch->run;

	if (!watch->freeze.holder)
		return fail(err, "Container %s is not paused", run->task.name);
	freeze_end(&watch->freeze, &run->task, true);
	idleness_begin(&run->idleness, run->policy.idle_timeout);
	return 0;
}

static int take_exec(struct supervision *watch, int *peer, struct error *err)
{
	if (!watch->freeze.holder)
		return execs_add(watch->run, &watch->execs, peer, err);

	struct descriptors fds = DESCRIPTORS_NONE;

	/* Or the peer could meet a closed connection before it has read why. */
	if (control_await(*peer) == 0 && descriptors_receive(*peer, &fds) == 0)
		descriptors_close(&fds);
	return fail(err, "Container %s is paused; run 'cordon docker unpause %s' first",
		    watch->run->task.name, watch->run->task.name);
}

static void serve_request(struct supervision *watch)
{
	static struct request request;
	struct run *run = watch->run;
	autoclose int peer = control_take(run->control, &request);
	struct error answer = { 0 };

	/* With no answer, the peer takes the task for ended. */
	if (peer < 0 || (!run->sandbox.init && request.kind != REQUEST_STOP))
		return;
	if (request.kind == REQUEST_ALLOW)
		widen(&run->egress, request.hosts, request.may_be_private, &answer);
	if (request.kind == REQUEST_PUBLISH)
		run_publish(run, request.hosts, &answer);
	if (request.kind == REQUEST_HOST_PORTS)
		run_add_host_ports(run, request.hosts, &answer);
	if (request.kind == REQUEST_STOP) {
		run->was_stopped |= request.signal != SIGKILL || request.grace;
		begin_stopping(watch, CAUSE_STOPPED, request.grace);
	}
	if ((request.kind == REQUEST_STOP || request.kind == REQUEST_SIGNAL) &&
	    request.signal > 0) {
		container_note_signal(run, request.signal);
		signal_task(watch, request.signal);
	}
	if (request.kind == REQUEST_SIZE)
		ioctl(run->terminal.master, TIOCSWINSZ, &request.size);
	if (request.kind == REQUEST_SCRUB)
		scrub(run, peer, &answer);
	if (request.kind == REQUEST_PAUSE)
		pause_it(watch, &answer);
	if (request.kind == REQUEST_UNPAUSE)
		unpause_it(watch, &answer);
	run->is_to_restart |= request.kind == REQUEST_KEEP;
	if (request.kind == REQUEST_EXEC && take_exec(watch, &peer, &answer) == 0)
		return;
	control_answer(peer, &answer);
	if (request.kind == REQUEST_INPUT && run->detachment.input >= 0)
		channel_send_fds(peer, &run->detachment.input, 1);
	if (request.kind == REQUEST_SOUGHT) {
		POOL_SCOPE;

		sought_send(peer, secrets_to_seek(run));
	}
}

static void meet_deadline(struct supervision *watch)
{
	if (watch->stage == RUNNING) {
		sandbox_signal(&watch->run->sandbox, SIGTERM);
		begin_stopping(watch, CAUSE_TIMED_OUT, GRACE);
	} else {
		signal_task(watch, SIGKILL);
		watch->stage = KILLED;
		watch->run->deadline = NO_DEADLINE;
	}
}

static uint64_t bytes_passed(const struct run *run)
{
	struct traffic traffic = egress_traffic(&run->egress);

	return run->streams.moved + traffic.sent + traffic.received;
}

static void look_for_idleness(struct supervision *watch)
{
	struct run *run = watch->run;

	if (!run->sandbox.init) {
		idleness_end(&run->idleness, &run->task);
	} else if (idleness_check(&run->idleness, &run->task, bytes_passed(run))) {
		sandbox_signal(&run->sandbox, SIGTERM);
		begin_stopping(watch, CAUSE_IDLE, GRACE);
	}
}

/* If this process was held up, the reaper may have begun to stop the task in its place. */
static void heed_reaper(struct supervision *watch)
{
	if (watch->stage != RUNNING || task_refresh(&watch->run->task, IGNORED) < 0)
		return;

	enum task_verdict verdict = stopping_recall(&watch->run->task, TASK_HEALTHY);

	if (verdict)
		begin_stopping(watch, verdict == TASK_IDLE ? CAUSE_IDLE : CAUSE_TIMED_OUT, GRACE);
}

static void go_on_without_client(struct run *run)
{
	terminal_leave_caller(&run->terminal);
	streams_leave_caller(&run->streams);
	detach_from_streams(&run->detachment);
}

static int64_t sooner(int64_t one, int64_t other)
{
	return one < other ? one : other;
}

static void take_a_turn(struct supervision *watch)
{
	struct run *run = watch->run;
	struct pollfd watched[WATCHED_MOST] = {
		[SIGNALS] = { .fd = signals_fd(), .events = POLLIN },
		[INIT] = { .fd = run->sandbox.control, .events = POLLIN },
		[REQUESTS] = { .fd = run->control, .events = POLLIN },
		[CLIENT] = { .fd = run->detachment.starter, .events = POLLIN },
		[COVERS] = { .fd = run->covers.channel, .events = POLLIN },
		[BROKER] = { .fd = run->secrets.brokerage.channel, .events = POLLIN },
	};
	int64_t wake = sooner(egress_watch(&run->egress, watched + EGRESS),
			      terminal_watch(&run->terminal, &run->streams, watched + TERMINAL));
	/* Past the kill, output that the caller will not take at once is given up. */
	bool impatient = watch->stage == KILLED && !run->sandbox.init;

	wake = sooner(wake, execs_watch(&watch->execs, watched + EXECS));
	wake = sooner(wake, storage_poll(&run->storage, watched + STORAGE));
	wake = sooner(wake, watch->rest);
	wake = sooner(wake, login_watch_serve(&run->logins));
	streams_watch(&run->streams, watched + STREAMS);
	if (poll(watched, EXECS + watch->execs.count,
		 impatient ? 0
			   : clock_until(sooner(sooner(wake, run->deadline), run->idleness.due))) <=
		    0 &&
	    impatient) {
		run->streams.output_error = ETIMEDOUT;
		return;
	}
	if (watched[COVERS].revents && cover_watch_serve(&run->covers) < 0)
		signal_task(watch, SIGKILL);
	/* No grace, in which the task would go on writing. */
	if (!watched[INIT].revents && run->sandbox.init &&
	    storage_serve(&run->storage, watched + STORAGE) < 0) {
		signal_task(watch, SIGKILL);
		begin_stopping(watch, run->storage.disk.cause, GRACE);
	}
	egress_serve(&run->egress, watched + EGRESS);
	terminal_serve(&run->terminal, &run->streams, &run->sandbox, run->deadline,
		       watched + TERMINAL);
	streams_move(&run->streams, watched + STREAMS);
	execs_serve(run, &watch->execs, watched + EXECS);
	idleness_show_life(&run->idleness, &run->task, bytes_passed(run));
	if (watched[CLIENT].revents)
		go_on_without_client(run);
	if (watched[BROKER].revents)
		brokerage_serve(&run->secrets.brokerage);
	if (watched[SIGNALS].revents)
		pass_on_signal(watch);
	if (watched[REQUESTS].revents)
		serve_request(watch);
	if (clock_now() >= sooner(run->deadline, run->idleness.due))
		heed_reaper(watch);
	if (watched[INIT].revents) {
		freeze_end(&watch->freeze, &run->task, false);
		cover_watch_end(&run->covers);
		egress_stop(&run->egress);
		watch->ending.status = sandbox_wait(&run->sandbox);
		/* At once, though output may still be waiting for its reader. */
		secrets_withdraw(run);
		storage_end(run);
		streams_end_input(&run->streams);
	} else if (clock_now() >= run->deadline) {
		meet_deadline(watch);
	} else if (clock_now() >= run->idleness.due) {
		look_for_idleness(watch);
	} else if (clock_now() >= watch->rest) {
		malloc_trim(0);
		watch->rest = NO_DEADLINE;
	}
}

static void tell_of_storage(const struct storage *storage, struct ending *ending)
{
	const struct disk_watch *disk = &storage->disk;

	if (disk->cause) {
		/* It can end by itself between two looks, and the outcome must not hang on that. */
		bool was_quicker = ending->cause == CAUSE_EXITED;

		complain("the task %s, as %s", was_quicker ? "counts as stopped" : "was stopped",
			 disk->complaint);
		if (was_quicker || ending->cause == disk->cause)
			*ending = (struct ending){ STATUS_SIGNAL_BASE + SIGKILL, disk->cause };
	}
	if (storage->lost.status) {
		complain_of(&storage->lost);
		*ending = (struct ending){ STATUS_FAILED, CAUSE_FAILED };
	}
}

struct ending supervise(struct run *run)
{
	struct supervision watch = {
		run, { STATUS_FAILED, CAUSE_EXITED }, RUNNING, clock_now() + PROCESS_REST_AFTER
	};

	background_reap(&run->state);
	while (run->sandbox.init ||
	       (streams_have_output(&run->streams) && run->streams.output_error != ETIMEDOUT))
		take_a_turn(&watch);
	control_close(&run->task, &run->control);
	terminal_release(&run->terminal);

	if (watch.ending.cause == CAUSE_TIMED_OUT) {
		complain("the task was stopped after %s; --timeout gives it longer",
			 text_from_duration(run->timeout));
		watch.ending.status = STATUS_TIMED_OUT;
	}
	if (watch.ending.cause == CAUSE_IDLE) {
		complain("the task was stopped, as it did nothing for %s; --idle-timeout gives it "
			 "longer",
			 text_from_duration(run->idleness.timeout));
		watch.ending.status = STATUS_TIMED_OUT;
	}
	tell_of_storage(&run->storage, &watch.ending);
	if (run->covers.ended.status) {
		complain_of(&run->covers.ended);
		watch.ending = (struct ending){ STATUS_FAILED, CAUSE_FAILED };
	}
	if (run->streams.output_error) {
		complain("some of the command's output was lost: %s",
			 strerror(run->streams.output_error));
		if (watch.ending.status == 0)
			watch.ending = (struct ending){ STATUS_FAILED, CAUSE_FAILED };
	}
	return watch.ending;
}
