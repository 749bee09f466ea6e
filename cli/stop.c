/* cordon wait, stop and kill: each does one thing to each task that is named, and goes on. */
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/say.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/outcome.h"
#include "common/process_id.h"
#include "policy/invocation.h"
#include "task/containers/container.h"
#include "task/control.h"
#include "task/listing.h"
#include "task/staleness.h"

#include <signal.h>

/* How long past its own grace time a supervisor has to take a request to stop. */
#define HEARING_WAIT SECONDS(5)
#define RESTART_PAUSE 10

struct settings {
	bool json; /* the actions then print nothing */
	int signal;
	int64_t grace;
	bool restarts; /* the caller starts the containers again */
};

typedef int action(struct task *task, const struct settings *settings, struct error *err);

int signal_named(const char *text)
{
	const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
	uint64_t number = 0;

	for (int each = 1; each <= SIGRTMAX; each++)
		if ((text_to_number(text, UINT8_MAX, &number) && number == (uint64_t)each) ||
		    (sigabbrev_np(each) && strcasecmp(name, sigabbrev_np(each)) == 0))
			return each;
	return 0;
}

static strings signal_names(void)
{
	strings names = { 0 };

	for (int each = 1; each < SIGRTMIN; each++)
		if (sigabbrev_np(each))
			APPEND(names, sigabbrev_np(each));
	return names;
}

static int take_signal(struct option_target to, const char *value, struct error *err)
{
	*(int *)to.field = signal_named(value);
	if (!signal_named(value))
		return fail(err, "write a signal's name, such as TERM or SIGHUP, or its number");
	return 0;
}

#define FIELD(name) .offset = offsetof(struct settings, name)
#define JSON_OPTION                                                                            \
	{                                                                                      \
		"json", NULL, "print the tasks as 'cordon ps --json' does", option_set_switch, \
			FIELD(json)                                                            \
	}

static const struct option wait_options[] = { JSON_OPTION, { 0 } };

static const struct option stop_options[] = {
	{ "timeout", "SECONDS",
	  "until it is killed; -1 for never (default: its --stop-timeout, or 10)", option_set_grace,
	  FIELD(grace), .letter = 't' },
	{ "time", "SECONDS", "the same", option_set_grace, FIELD(grace) },
	{ "signal", "SIGNAL", "what to send first (default: its image's, or TERM)", take_signal,
	  FIELD(signal), .choices = signal_names, .letter = 's' },
	JSON_OPTION,
	{ 0 },
};

static const struct option kill_options[] = {
	{ "signal", "SIGNAL", "what to send (default: KILL)", take_signal, FIELD(signal),
	  .choices = signal_names, .letter = 's' },
	JSON_OPTION,
	{ 0 },
};

static int wait_for(struct task *task, const struct settings *settings, struct error *err)
{
	/* As in Docker, where a container that is only created has ended with 0. */
	int status = task->record.unstarted ? 0 : outcome_await(task, err);

	TRY(status);
	if (!settings->json)
		printf("%d\n", status);
	return 0;
}

static int signal_process(const struct task *task, struct process_id id, int number,
			  struct error *err)
{
	return task_is_of_this_realm(task) ? process_signal(id, number, err) : 0;
}

/* For a supervisor that is still setting up, or that has given up waiting for the request. */
static int stop_by_signal(const struct task *task, const struct settings *settings,
			  struct error *err)
{
	bool kills = settings->signal == SIGKILL && task->record.init.pid;

	return signal_process(task, kills ? task->record.init : task->record.supervisor,
			      kills ? SIGKILL : SIGTERM, err);
}

static int ask_to_stop(struct task *task, const struct settings *settings, struct error *err)
{
	if (!task_is_locked(task))
		return 0;
	TRY(task_refresh(task, err));
	/* Its supervisor, if it has had one, is gone. */
	if (task->record.unstarted)
		return 0;

	const struct request request = { REQUEST_STOP, settings->signal, settings->grace };
	bool has_started = task->record.has & HAS_START;
	autoclose int connection = control_connect(task, err);

	/* Its work is being saved, which a signal would cut short. */
	if (connection < 0 && err->code == ECONNREFUSED)
		return has_started ? 0 : stop_by_signal(task, settings, err);
	TRY(connection);
	/*
	 * Ctrl-Z may have stopped it. Before the request, which can make it exit at once: SIGCONT
	 * would then cancel the stop that a sanitizer's leak check waits for.
	 */
	TRY(signal_process(task, task->record.supervisor, SIGCONT, err));
	control_tell(connection, &request);
	if (poll(&(struct pollfd){ .fd = connection, .events = POLLIN }, 1,
		 settings->grace < 0
			 ? -1
			 : clock_until(clock_now() + settings->grace + HEARING_WAIT)) == 0)
		return signal_process(task, task->record.supervisor, SIGKILL, err);
	if (control_hear(task, connection, REQUEST_STOP, err) == 0)
		return 0;
	TRY(err->code == ECONNREFUSED ? 0 : -1);
	return faccessat(task->folder, CONTROL_SOCKET, F_OK, 0) == 0
		       ? stop_by_signal(task, settings, err)
		       : 0;
}

/* What the caller has left open is as the task's image and its --stop-timeout say. */
static int stop_in_its_way(struct task *task, const struct settings *asked, struct error *err)
{
	int own_signal = task->record.stop_signal ? signal_named(task->record.stop_signal) : 0;
	struct settings settings = *asked;

	if (!settings.signal)
		settings.signal = own_signal ? own_signal : SIGTERM;
	if (settings.grace == GRACE_DEFAULT)
		settings.grace = task->record.stop_grace;
	if (settings.restarts)
		control_ask(task, &(struct request){ REQUEST_KEEP }, IGNORED);
	return ask_to_stop(task, &settings, err);
}

static int await_end(struct task *task, struct error *err)
{
	/* One that was stopped before its command started has no status, but is gone. */
	return outcome_await(task, err) < 0 && (task->record.has & HAS_START) ? -1 : 0;
}

/* A container may have ended by itself, and be waiting for its policy to start it again. */
static int keep_stopped(struct task *task, const struct settings *settings, struct error *err)
{
	while (container_is_restarting(&task->record)) {
		int claimed = task_claim(task, err);

		TRY(claimed);
		if (claimed)
			return container_cancel_restart(task, err);
		if (!task_is_locked(task) && !file_exists(task->folder, TASK_JOURNAL))
			return 0;
		/* Until the new run is on record, there is nobody to ask. */
		poll(NULL, 0, RESTART_PAUSE);
		TRY(task_refresh(task, err));
		if (task_is_finished(task))
			continue;
		TRY(stop_in_its_way(task, settings, err));
		TRY(await_end(task, err));
	}
	return 0;
}

static int see_stopped(struct task *task, const struct settings *settings, struct error *err)
{
	TRY(await_end(task, err));
	if (!settings->restarts)
		TRY(keep_stopped(task, settings, err));
	return settings->json ? 0 : puts(task->name);
}

static int send_signal(struct task *task, const struct settings *settings, struct error *err)
{
	bool has_ended = (task_is_finished(task) || task->record.unstarted) &&
			 !container_is_restarting(&task->record);

	if (settings->signal == SIGKILL && (task_is_locked(task) || !has_ended))
		return ask_to_stop(task, settings, err);
	return control_ask(task, &(struct request){ REQUEST_SIGNAL, settings->signal }, err);
}

static int see_signalled(struct task *task, const struct settings *settings, struct error *err)
{
	if (settings->signal == SIGKILL)
		return see_stopped(task, settings, err);
	return settings->json ? 0 : puts(task->name);
}

/*
 * All are found and begun on first, so that they share one grace time, and since one with --rm may
 * be gone by the time that its turn comes. `begin` may be NULL.
 */
static task_rows act_on_each(const struct state *state, strings names, action *begin,
			     action *finish, const struct settings *settings)
{
	LIST(struct task) tasks = { 0 };
	task_rows done = { 0 };
	struct error err;

	process_allow_many_files();
	FOR_EACH (name, names) {
		struct task task = TASK_CLOSED;

		if (task_find(state, *name, &task, &err) < 0 ||
		    (begin && begin(&task, settings, &err) < 0)) {
			complain_of(&err);
			task_close(&task);
		} else {
			APPEND(tasks, task);
		}
	}
	FOR_EACH (task, tasks) {
		if (finish(task, settings, &err) < 0)
			complain_of(&err);
		else
			listing_add(&done, task);
		/* It may have been claimed, and the caller may open it again. */
		task_close(task);
		fflush(stdout);
	}
	return done;
}

void kill_tasks(const struct state *state, strings names)
{
	act_on_each(state, names, send_signal, see_signalled,
		    &(struct settings){ .signal = SIGKILL, .json = true });
}

int stop_for_restart(const char *const *options, strings names, strings *stopped, struct error *err)
{
	struct settings settings = { .json = true, .grace = GRACE_DEFAULT, .restarts = true };
	struct state state;

	TRY(subcommand_parse(&subcommand_stop, &settings, options, NULL, err));
	TRY(state_open(&state, err));
	FOR_EACH (row, act_on_each(&state, names, stop_in_its_way, see_stopped, &settings))
		APPEND(*stopped, row->name);
	return 0;
}

static int carry_out(const struct subcommand *subcommand, action *begin, action *finish,
		     struct settings settings, const char *const *words, struct error *err)
{
	strings names = { 0 };
	struct state state;

	TRY(subcommand_parse_task(subcommand, &settings, words, 1, SIZE_MAX, &names, err));
	TRY(state_open(&state, err));

	task_rows done = act_on_each(&state, names, begin, finish, &settings);
	json_auto_t *entries = listing_json(done);

	if (settings.json)
		json_print(entries);
	return done.count == names.count ? 0 : STATUS_FAILED;
}

static int wait_main(const char *const *words, struct error *err)
{
	return carry_out(&subcommand_wait, NULL, wait_for, (struct settings){ 0 }, words, err);
}

static int stop_main(const char *const *words, struct error *err)
{
	return carry_out(&subcommand_stop, stop_in_its_way, see_stopped,
			 (struct settings){ .grace = GRACE_DEFAULT }, words, err);
}

static int kill_main(const char *const *words, struct error *err)
{
	return carry_out(&subcommand_kill, send_signal, see_signalled,
			 (struct settings){ .signal = SIGKILL }, words, err);
}

const struct subcommand subcommand_wait = {
	"wait",	      "[--json] TASK...", "Wait for tasks to end, and print their exit statuses",
	wait_options, wait_main,
};

const struct subcommand subcommand_stop = {
	"stop",
	"[OPTIONS] TASK...",
	"Ask tasks to end, kill those that do not, and save their work",
	stop_options,
	stop_main,
};

const struct subcommand subcommand_kill = {
	"kill",	      "[OPTIONS] TASK...", "Kill tasks and save their work, or send them a signal",
	kill_options, kill_main,
};
