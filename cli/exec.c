/* cordon exec: one more command in a running task, whose streams this relays. */
#include "base/channel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/commands.h"
#include "policy/parser.h"
#include "probes/walls.h"
#include "task/control.h"
#include "task/idleness.h"
#include "task/terminal/terminal.h"

#include <signal.h>

/* What the command left running may hold its output open. Its own is all here by then. */
#define QUIET_ENOUGH 50
#define LATE_OUTPUT_MOST MIB(2)
#define ANSWER_WAIT (2 * SECONDS(PROBE_WAIT_SECONDS))
/* After SIGTERM or SIGHUP, until the command is killed. */
#define GRACE SECONDS(10)

struct visit {
	struct policy_parser parser;
	const char *directory;
	struct sandbox guest;
	struct terminal terminal;
	struct streams streams;
	int64_t deadline;
};

#define FIELD(name) .offset = offsetof(struct visit, name)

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
	{ "workdir", "DIR", "start it in DIR, a path inside", option_set_text, FIELD(directory),
	  .letter = 'w' },
	{ 0 },
};

static int send_command(struct visit *visit, const struct task *task, struct command *command,
			struct error *err)
{
	autoclose int file = command_write(command, err);
	autoclose int control = -1;
	autoclose int terminal = take_fd(&visit->terminal.inner_channel);
	struct descriptors fds = DESCRIPTORS_NONE;

	TRY(file);
	if (channel_open(&visit->guest.control, &control) < 0)
		return fail_errno(err, "cannot make a channel to the task");
	memcpy(fds.of, visit->streams.inner, sizeof visit->streams.inner);
	fds.of[FD_ORDER] = file;
	fds.of[FD_CONTROL] = control;
	fds.of[FD_TERMINAL] = terminal;

	int connection = control_send(task, &(struct request){ REQUEST_EXEC }, err);

	/* If that fails, it has answered already. */
	descriptors_send(connection, &fds);
	streams_hand_over(&visit->streams);
	return connection;
}

static int enter(struct visit *visit, const struct task *task, strings command, struct error *err)
{
	const struct invocation *invocation = &visit->parser.invocation;
	struct command order = { command, visit->parser.policy.variables, visit->directory,
				 invocation->detach };
	struct error inside = { 0 };

	TRY(streams_open(&visit->streams, caller()->id, err));
	TRY((invocation->terminal == TRISTATE_YES && !isatty(STDIN_FILENO)
		     ? terminal_plan_unattended
		     : terminal_plan)(&visit->terminal,
				      invocation->detach ? TRISTATE_NO : invocation->terminal,
				      &order.pty, err));

	bool has_terminal = visit->terminal.inner_channel >= 0;
	autoclose int connection = send_command(visit, task, &order, err);

	struct pollfd awaited[] = { { .fd = connection, .events = POLLIN },
				    { .fd = signals_fd(), .events = POLLIN } };

	TRY(connection);
	poll(awaited, COUNT(awaited), ANSWER_WAIT);
	if (!awaited[0].revents)
		return signals_check(err) < 0
			       ? -1
			       : fail(err, "the supervisor of '%s' did not answer", task->name);

	int granted = control_hear(task, connection, REQUEST_EXEC, err);

	/* If it could not be set up, that is why its probes were silent. */
	if (recv(visit->guest.control, &inside, sizeof inside, MSG_DONTWAIT) == sizeof inside &&
	    inside.status)
		return fail(err, "%.2000s", inside.text);
	TRY(granted);
	if (!invocation->interactive && !has_terminal)
		streams_end_input(&visit->streams);
	return terminal_attach(&visit->terminal, &visit->streams, err);
}

static void pass_on_signal(struct visit *visit)
{
	int number = signals_take();

	sandbox_signal(&visit->guest, number);
	if ((number == SIGTERM || number == SIGHUP) && visit->deadline == NO_DEADLINE)
		visit->deadline = clock_now() + GRACE;
}

/* Returns whether anything was ready. */
static bool take_a_turn(struct visit *visit, int *status)
{
	enum {
		SIGNALS,
		GUEST,
		TERMINAL,
		STREAMS = TERMINAL + 2,
		WATCHED_COUNT = STREAMS + STREAM_COUNT
	};
	struct pollfd watched[WATCHED_COUNT] = {
		[SIGNALS] = { .fd = signals_fd(), .events = POLLIN },
		[GUEST] = { .fd = visit->guest.control, .events = POLLIN },
	};
	int64_t wake = terminal_watch(&visit->terminal, &visit->streams, watched + TERMINAL);
	int wait = clock_until(wake < visit->deadline ? wake : visit->deadline);

	streams_watch(&visit->streams, watched + STREAMS);
	if (visit->guest.control < 0 && !streams_are_backed_up(&visit->streams))
		wait = QUIET_ENOUGH;

	int ready = poll(watched, WATCHED_COUNT, wait);

	terminal_serve(&visit->terminal, &visit->streams, &visit->guest, NO_DEADLINE,
		       watched + TERMINAL);
	streams_move(&visit->streams, watched + STREAMS);
	if (watched[SIGNALS].revents && visit->guest.control < 0)
		return false;
	if (watched[SIGNALS].revents)
		pass_on_signal(visit);
	if (watched[GUEST].revents) {
		/* With no word, the task has ended, and taken the command along. */
		if (channel_receive(visit->guest.control, status, sizeof *status) < 0)
			*status = STATUS_SIGNAL_BASE + SIGKILL;
		close_fd(&visit->guest.control);
		streams_end_input(&visit->streams);
	}
	return ready > 0 || streams_are_backed_up(&visit->streams);
}

static int relay(struct visit *visit, const struct task *task, struct error *err)
{
	struct streams *streams = &visit->streams;
	int status = STATUS_SIGNAL_BASE + SIGKILL;

	while (visit->guest.control >= 0 && clock_now() < visit->deadline) {
		uint64_t moved = streams->moved;

		take_a_turn(visit, &status);
		if (streams->moved != moved)
			idleness_stir(task);
	}
	sandbox_signal(&visit->guest, SIGKILL);
	close_fd(&visit->guest.control);
	streams_end_input(streams);
	for (uint64_t most = streams->moved + LATE_OUTPUT_MOST;
	     streams_have_output(streams) && streams->moved < most &&
	     clock_now() < visit->deadline && take_a_turn(visit, &status);)
		;
	terminal_release(&visit->terminal);
	terminal_pass_on_interrupt(&visit->terminal, status);
	errno = streams->output_error;
	return errno && status == 0 ? fail_errno(err, "some of the command's output was lost")
				    : status;
}

static int exec_main(const char *const *words, struct error *err)
{
	static struct visit visit;
	autoclosetask struct task task = TASK_CLOSED;
	strings command = { 0 };
	struct state state;

	visit.parser = parser_defaults();
	visit.deadline = NO_DEADLINE;
	visit.guest = SANDBOX_NONE;
	visit.terminal = TERMINAL_NONE;
	TRY(subcommand_parse(&subcommand_exec, &visit, words, &words, err));
	if (words[0])
		strings_extend(&command, words + 1 + (words[1] && text_equal(words[1], "--")));
	if (!command.count)
		return fail(err, "write 'cordon exec %s'", subcommand_exec.usage);
	TRY(state_open(&state, err));
	TRY(task_find(&state, words[0], &task, err));
	TRY(signals_watch(err));
	TRY(enter(&visit, &task, command, err));
	idleness_stir(&task);
	return visit.parser.invocation.detach ? 0 : relay(&visit, &task, err);
}

const struct subcommand subcommand_exec = {
	"exec",
	"[OPTIONS] TASK COMMAND [ARG...]",
	"Run one more command in a running task, behind the same walls",
	options,
	exec_main,
};
