/*
 * One more command in a running task, for `cordon exec`. init forks a process that attends to it as
 * init does to the first, so it has every wall, the filter and the limits by birth.
 */
#include "launcher/inside.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/path.h"

static int prepare(struct plan *plan, const struct descriptors *fds, int *terminal,
		   struct error *err)
{
	TRY(descriptors_become_streams(fds->of, err));
	TRY(command_read(fds->of[FD_ORDER], &plan->command, err));
	/* These were found at the launch, and the user may have linked them anew since. */
	plan->targets.linked = (places){ 0 };

	/* By name, as the folder that init is in may have been replaced. */
	const char *directory =
		path_tidy(plan->command.directory ? plan->command.directory : ".", plan->directory);

	if (chdir(directory) < 0)
		return fail_errno(err, "cannot start in %s", directory);
	if (setsid() < 0)
		return fail_errno(err, "cannot make a session");
	return pty_create(&plan->command.pty, fds->of[FD_TERMINAL], terminal, err);
}

static _Noreturn void attend_exec(struct plan plan, const struct descriptors *fds)
{
	struct attendant own = { .plan = &plan, .fds = fds, .terminal = -1, .listener = -1 };
	struct error err = { 0 };
	int status = prepare(&plan, fds, &own.terminal, &err) < 0 ? -1 : attend(&own, &err);

	if (status < 0)
		_exit(channel_send(fds->of[FD_CONTROL], &err, sizeof err) < 0);
	_exit(channel_send(fds->of[FD_CONTROL], &status, sizeof status) < 0);
}

/* If it cannot begin, its descriptors close, which tells both who wait for it. */
void exec_begin(const struct plan *plan, int control)
{
	__attribute__((cleanup(descriptors_close))) struct descriptors fds;
	struct error err = { 0 };

	if (descriptors_receive(control, &fds) < 0 || fds.of[FD_PROGRAM] >= 0)
		return;

	pid_t child = fork();

	if (child == 0)
		attend_exec(*plan, &fds);
	if (child < 0) {
		error_set(&err, STATUS_FAILED, errno, "the task has no room for another process");
		channel_send(fds.of[FD_CONTROL], &err, sizeof err);
	}
}
