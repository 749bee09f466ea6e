/*
 * The process that becomes the command. It probes the walls first, so the probes have exactly the
 * command's namespaces, credentials, filter, descriptors and environment.
 */
#include "launcher/inside.h"

#include "base/cleanup.h"
#include "base/say.h"
#include "launcher/delivery.h"
#include "probes/walls.h"

#include <fcntl.h>
#include <string.h>

static int silence(struct error *err)
{
	autoclose int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int fd = 0; fd < 3; fd++)
		if (dup2(null, fd) < 0)
			return fail_errno(err, "cannot set up the standard streams");
	return 0;
}

/* These bind the command alone, so that no probe can take their refusal for a wall's. */
static int restrict_command(const struct plan *plan, struct error *err)
{
	FOR_EACH (limit, plan->limits.of_command)
		if (setrlimit(limit->resource, &limit->values) < 0)
			return fail_errno(err, "cannot set --ulimit %s", limit->text);
	if (plan->command.is_silent)
		TRY(silence(err));
	return profile_load(plan->profile, err);
}

static int become_git_job(const int *fds)
{
	if (dup2(fds[FD_JOB_ORDER], 3) >= 0 &&
	    dup2(fds[FD_JOB_RESULT] < 0 ? STDIN_FILENO : fds[FD_JOB_RESULT], 4) >= 0)
		fexecve(fds[FD_PROGRAM], (char *[]){ (char *)"cordon-git-job", NULL }, environ);
	complain("cannot run cordon-git-job: %s", strerror(errno));
	return STATUS_NOT_EXECUTABLE;
}

int command_main(const struct plan *plan, const struct descriptors *fds)
{
	struct error err;

	environ = (char **)plan->environment.items;
	FOR_EACH (variable, plan->command.variables)
		if (putenv((char *)*variable) != 0)
			return STATUS_FAILED;
	if (fds->of[FD_PROGRAM] >= 0)
		return become_git_job(fds->of);
	/* `cordon doctor` has the walls built for no command at all. */
	if (fds->of[FD_START] < 0 || probes_run(&plan->targets, fds->of[FD_START]) < 0 ||
	    delivery_await(fds->of[FD_START]) < 0 || !plan->command.words.count)
		return STATUS_FAILED;
	if (restrict_command(plan, &err) == 0)
		return command_become(plan->command.words.items);
	complain_of(&err);
	return STATUS_FAILED;
}
