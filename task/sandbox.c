#include "task/sandbox.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "common/program.h"
#include "common/units.h"
#include "common/wait.h"
#include "policy/plan/identity.h"
#include "probes/walls.h"
#include "task/namespace_advice.h"

#include <signal.h>
#include <sys/wait.h>

#define WALLS_WAIT MINUTES(2)

int sandbox_open_program(const char *name, bool as_copy, struct error *err)
{
	int held = program_hold(name, err);
	size_t size;

	TRY(held);
	if (landlock_version() && !as_copy) {
		int same = fcntl(held, F_DUPFD_CLOEXEC, 0);

		return same < 0 ? fail_errno(err, "cannot open %s", name) : same;
	}

	POOL_SCOPE;
	const char *bytes =
		read_file(AT_FDCWD, pool_format("/proc/self/fd/%d", held), MIB(64), &size);
	int copy = bytes ? open_sealed_file(bytes, size) : -1;

	return copy < 0 ? fail_errno(err, "cannot copy %s into memory", name) : copy;
}

int sandbox_prepare(struct sandbox *sandbox, struct error *err)
{
	autoclose int program = sandbox_open_program(WALLS_PROGRAM, false, err);
	autoclose int far_end = -1;

	TRY(program);
	if (channel_open(&sandbox->setup_channel, &far_end) < 0)
		return fail_errno(err, "cannot make a channel to " WALLS_PROGRAM);
	sandbox->setup = spawn(&(struct spawn){ .program = program,
						.arguments = ARGUMENTS(INIT_TITLE),
						DESCRIPTORS(-1, -1, STDERR_FILENO, far_end) },
			       err);
	return sandbox->setup < 0 ? -1 : 0;
}

static int await_message(int channel, void *message, size_t size, const char *whose,
			 struct error *err)
{
	if (!wait_readable(channel, WALLS_WAIT))
		return fail(err, "the walls did not go up within %s; is a mount stalled?",
			    text_from_duration(WALLS_WAIT));
	if (channel_receive(channel, message, size) < 0)
		return fail(err, "%s ended before the walls stood", whose);
	return 0;
}

/* cordon-walls says what failed. Why is for us to find out, who can see the host. */
static int take_report(const struct error *report, struct error *err)
{
	if (report->status == 0)
		return 0;
	*err = *report;
	error_end_texts(err);
	if (text_equal(err->step, "namespaces") || text_equal(err->step, "identity") ||
	    (text_equal(err->step, "idmap") && err->code != EINVAL))
		return namespace_advise(err);
	return -1;
}

static int hand_over(struct sandbox *sandbox, struct plan *plan, struct descriptors fds,
		     struct error *err)
{
	autoclose int file = plan_write(plan, err);
	autoclose int far_end = -1;
	pid_t init;

	TRY(file);
	if (channel_open(&sandbox->control, &far_end) < 0)
		return fail_errno(err, "cannot make a channel to init");
	fds.of[FD_ORDER] = file;
	fds.of[FD_CONTROL] = far_end;
	if (descriptors_send(sandbox->setup_channel, &fds) < 0)
		return fail_errno(err, "cannot hand " WALLS_PROGRAM " the plan");
	/* Not in place: the start of any other message would be a pid for us to kill. */
	TRY(await_message(sandbox->setup_channel, &init, sizeof init, WALLS_PROGRAM, err));
	sandbox->init = init;
	return 0;
}

static int move_to_scope(const struct sandbox *sandbox, const struct limits *limits,
			 struct error *err)
{
	TRY(limits_move_in(limits, sandbox->init, err));
	return channel_send(sandbox->control, "", 1) < 0 ? fail_errno(err, "init is gone") : 0;
}

int sandbox_start(struct sandbox *sandbox, struct plan *plan, struct descriptors fds,
		  const struct limits *limits, struct error *err)
{
	struct error report;
	struct error inits;

	if (!sandbox->setup)
		STEP("namespaces", sandbox_prepare(sandbox, err));
	STEP("namespaces", hand_over(sandbox, plan, fds, err));
	if (sandbox->init && plan->limits.awaits_scope)
		STEP("limits", move_to_scope(sandbox, limits, err));
	STEP("namespaces",
	     await_message(sandbox->setup_channel, &report, sizeof report, WALLS_PROGRAM, err));
	close_fd(&sandbox->setup_channel);
	/* If init gave up first, its reason is the true one. EPIPE says that it was second. */
	if (report.status &&
	    recv(sandbox->control, &inits, sizeof inits, MSG_DONTWAIT) == sizeof inits &&
	    inits.status && inits.code != EPIPE)
		return take_report(&inits, err);
	return take_report(&report, err);
}

int sandbox_await_walls(struct sandbox *sandbox, struct error *err)
{
	struct error report;

	process_end(&sandbox->setup);
	STEP("init", await_message(sandbox->control, &report, sizeof report, "init", err));
	STEP("init", take_report(&report, err));
	return 0;
}

void sandbox_signal(const struct sandbox *sandbox, int number)
{
	if (number == SIGKILL && sandbox->init > 0)
		kill(sandbox->init, SIGKILL);
	else
		channel_send(sandbox->control, &number, sizeof number);
}

int sandbox_wait(struct sandbox *sandbox)
{
	int wait_status;
	bool ended = wait4(sandbox->init, &wait_status, 0, &sandbox->usage) > 0;

	sandbox->init = 0;
	close_fd(&sandbox->control);
	return ended ? process_status(wait_status) : STATUS_FAILED;
}

void sandbox_kill(struct sandbox *sandbox)
{
	process_end(&sandbox->setup);
	process_end(&sandbox->init);
	close_fd(&sandbox->setup_channel);
	close_fd(&sandbox->control);
}

int sandbox_try(struct plan plan, int network, struct error *err)
{
	__attribute__((cleanup(sandbox_kill))) struct sandbox sandbox = SANDBOX_NONE;
	autoclose int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
	struct descriptors fds = DESCRIPTORS_NONE;

	*err = (struct error){ 0 };
	plan.identity = identity_choose();
	plan.hostname = "cordon";
	plan.directory = "/";
	fds.of[STDIN_FILENO] = fds.of[STDOUT_FILENO] = fds.of[STDERR_FILENO] = nowhere;
	fds.of[FD_NETWORK] = network;
	TRY(sandbox_start(&sandbox, &plan, fds, NULL, err));
	return sandbox_await_walls(&sandbox, err);
}
