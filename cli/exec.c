/* cordon exec: one more command in a running task, whose streams this relays. */
#include "base/channel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/commands.h"
#include "common/patterns.h"
#include "common/progress.h"
#include "policy/parser.h"
#include "probes/walls.h"
#include "task/advice/advice.h"
#include "task/control.h"
#include "task/idleness.h"
#include "task/staleness.h"
#include "task/terminal/terminal.h"

#include <signal.h>

/* What the command left running may hold its output open. Its own is all here by then. */
#define QUIET_ENOUGH 50
#define LATE_OUTPUT_MOST MIB(2)
#define ANSWER_WAIT (2 * SECONDS(PROBE_WAIT_SECONDS))
/* After SIGTERM or SIGHUP, until the command is killed. */
#define GRACE SECONDS(10)

struct exec {
	struct policy_parser parser;
	const char *directory;
	struct sandbox process; /* only its control channel */
	struct terminal terminal;
	struct streams streams;
	int64_t deadline;
};

static int take_as_run_does(struct option_target to, const char *value, struct error *err)
{
	return option_apply(options_find(policy_options, to.option->name), to.parser, value, err);
}

static const struct option options[] = {
	{ "detach", NULL, "do not wait for it; its output is dropped", take_as_run_does,
	  .letter = 'd' },
	{ "interactive", NULL, "pass standard input on", take_as_run_does, .letter = 'i' },
	{ "tty", NULL, "give it a terminal, as it has by default on one", take_as_run_does,
	  .letter = 't' },
	{ "env", "NAME[=VALUE]", "set a variable, or pass on the caller's", take_as_run_does,
	  .letter = 'e' },
	{ "env-file", "FILE", "read variables from FILE, one a line", take_as_run_does },
	{ "user", "USER[:GROUP]", "the task's own user, or root, which is the same one",
	  take_as_run_does, .letter = 'u' },
	{ "workdir", "DIR", "start it in DIR, a path inside", option_set_text,
	  offsetof(struct exec, directory), .letter = 'w' },
	{ 0 },
};

static bool is_own_or_root(const char *given, const char *name, int64_t id)
{
	return !given || name_matches(given, "root 0") || text_same(given, name) ||
	       text_equal(given, pool_format("%lld", (long long)id));
}

/* To run it under another's name would feign a separation that one uid cannot give. */
static int check_user(const struct process_policy *asked, const struct task *task,
		      struct error *err)
{
	const struct task_user *own = &task->record.user;

	if (!own->name || (is_own_or_root(asked->user, own->name, own->uid) &&
			   is_own_or_root(asked->group, own->name, own->gid)))
		return 0;
	return fail(err,
		    "--user: a task has one user, and that of %s is %s (%lld:%lld); name that one "
		    "or root, or give --user to 'run'",
		    task->name, text_printable(own->name), (long long)own->uid,
		    (long long)own->gid);
}

static int send_command(struct exec *exec, const struct task *task, struct command *command,
			struct error *err)
{
	autoclose int file = command_write(command, err);
	autoclose int control = -1;
	autoclose int terminal = take_fd(&exec->terminal.inner_channel);
	struct descriptors fds = DESCRIPTORS_NONE;

	TRY(file);
	if (channel_open(&exec->process.control, &control) < 0)
		return fail_errno(err, "cannot make a channel to the task");
	memcpy(fds.of, exec->streams.inner, sizeof exec->streams.inner);
	fds.of[FD_ORDER] = file;
	fds.of[FD_CONTROL] = control;
	fds.of[FD_TERMINAL] = terminal;

	int connection = control_send(task, &(struct request){ REQUEST_EXEC }, err);

	/* If that fails, it has answered already. */
	descriptors_send(connection, &fds);
	streams_hand_over(&exec->streams);
	return connection;
}

static int enter(struct exec *exec, const struct task *task, strings command, struct error *err)
{
	const struct invocation *invocation = &exec->parser.invocation;
	struct command order = { command, exec->parser.policy.variables, exec->directory,
				 invocation->detach };
	struct error inside = { 0 };

	TRY(streams_open(&exec->streams, caller()->id, err));
	TRY((invocation->terminal == TRISTATE_YES && !isatty(STDIN_FILENO)
		     ? terminal_plan_unattended
		     : terminal_plan)(&exec->terminal,
				      invocation->detach ? TRISTATE_NO : invocation->terminal,
				      &order.pty, err));

	bool has_terminal = exec->terminal.inner_channel >= 0;
	autoclose int connection = send_command(exec, task, &order, err);

	TRY(connection);
	if (progress_wait(connection, clock_now() + ANSWER_WAIT) <= 0) {
		TRY(signals_check(err));
		return fail(err, "the supervisor of '%s' did not answer", task->name);
	}

	int granted = control_hear(task, connection, REQUEST_EXEC, err);

	/* If it could not be set up, that is why its probes were silent. */
	if (recv(exec->process.control, &inside, sizeof inside, MSG_DONTWAIT) == sizeof inside &&
	    inside.status)
		return fail(err, "%.2000s", inside.text);
	TRY(granted);
	if (!invocation->interactive && !has_terminal)
		streams_end_input(&exec->streams);
	return terminal_attach(&exec->terminal, &exec->streams, err);
}

static void pass_on_signal(struct exec *exec)
{
	int number = signals_take();

	sandbox_signal(&exec->process, number);
	if ((number == SIGTERM || number == SIGHUP) && exec->deadline == NO_DEADLINE)
		exec->deadline = clock_now() + GRACE;
}

/* Returns whether anything was ready. */
static bool take_a_turn(struct exec *exec, int *status)
{
	enum {
		SIGNALS,
		PROCESS,
		TERMINAL,
		STREAMS = TERMINAL + 2,
		WATCHED_COUNT = STREAMS + STREAM_COUNT
	};
	struct pollfd watched[WATCHED_COUNT] = {
		[SIGNALS] = { .fd = signals_fd(), .events = POLLIN },
		[PROCESS] = { .fd = exec->process.control, .events = POLLIN },
	};
	int64_t wake = terminal_watch(&exec->terminal, &exec->streams, watched + TERMINAL);
	int wait = clock_until(wake < exec->deadline ? wake : exec->deadline);

	streams_watch(&exec->streams, watched + STREAMS);
	if (exec->process.control < 0 && !streams_are_backed_up(&exec->streams))
		wait = QUIET_ENOUGH;

	int ready = poll(watched, WATCHED_COUNT, wait);

	terminal_serve(&exec->terminal, &exec->streams, &exec->process, NO_DEADLINE,
		       watched + TERMINAL);
	streams_move(&exec->streams, watched + STREAMS);
	if (watched[SIGNALS].revents && exec->process.control < 0)
		return false;
	if (watched[SIGNALS].revents)
		pass_on_signal(exec);
	if (watched[PROCESS].revents) {
		/* With no status, the task has ended, and taken the command along. */
		if (channel_receive(exec->process.control, status, sizeof *status) < 0)
			*status = STATUS_SIGNAL_BASE + SIGKILL;
		close_fd(&exec->process.control);
		streams_end_input(&exec->streams);
	}
	return ready > 0 || streams_are_backed_up(&exec->streams);
}

static int relay(struct exec *exec, const struct task *task, struct error *err)
{
	struct streams *streams = &exec->streams;
	int status = STATUS_SIGNAL_BASE + SIGKILL;

	while (exec->process.control >= 0 && clock_now() < exec->deadline) {
		uint64_t moved = streams->moved;

		take_a_turn(exec, &status);
		if (streams->moved != moved)
			idleness_stir(task);
	}
	sandbox_signal(&exec->process, SIGKILL);
	close_fd(&exec->process.control);
	streams_end_input(streams);
	for (uint64_t most = streams->moved + LATE_OUTPUT_MOST;
	     streams_have_output(streams) && streams->moved < most &&
	     clock_now() < exec->deadline && take_a_turn(exec, &status);)
		;
	terminal_release(&exec->terminal);
	advice_for_exec(streams, status);
	terminal_pass_on_interrupt(&exec->terminal, status);
	errno = streams->output_error;
	return errno && status == 0 ? fail_errno(err, "some of the command's output was lost")
				    : status;
}

static int exec_main(const char *const *words, struct error *err)
{
	static struct exec exec;
	autoclosetask struct task task = TASK_CLOSED;
	strings command = { 0 };
	struct state state;

	exec.parser = parser_defaults();
	exec.deadline = NO_DEADLINE;
	exec.process = SANDBOX_NONE;
	exec.terminal = TERMINAL_NONE;
	TRY(subcommand_parse(&subcommand_exec, &exec, words, &words, err));
	if (words[0])
		strings_extend(&command, words + 1 + (words[1] && text_equal(words[1], "--")));
	if (!command.count)
		return fail(err, "write 'cordon exec %s'", subcommand_exec.usage);
	TRY(state_open(&state, err));
	TRY(task_find(&state, words[0], &task, err));
	if (task_is_of_this_realm(&task) && process_state(task.record.supervisor) == 'T')
		return fail(err, "%s is suspended; continue it with 'fg' or 'bg' first", task.name);
	TRY(check_user(&exec.parser.policy.process, &task, err));
	TRY(signals_watch(err));
	TRY(enter(&exec, &task, command, err));
	idleness_stir(&task);
	return exec.parser.invocation.detach ? 0 : relay(&exec, &task, err);
}

const struct subcommand subcommand_exec = {
	"exec",
	"[OPTIONS] TASK COMMAND [ARG...]",
	"Run one more command in a running task, behind the same walls",
	options,
	exec_main,
};
