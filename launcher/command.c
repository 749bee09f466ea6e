/*
 * The process that becomes the command. It probes the walls first, so the probes have exactly the
 * command's namespaces, credentials, filter, descriptors and environment.
 */
#include "launcher/inside.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "launcher/delivery.h"
#include "probes/walls.h"

#include <fcntl.h>
#include <string.h>

/* These bind the command alone, so that no probe can take their refusal for a wall's. */
static int restrict_command(const struct plan *plan, struct error *err)
{
	FOR_EACH (limit, plan->limits.of_command)
		if (setrlimit(limit->resource, &limit->values) < 0)
			return fail_errno(err, "cannot set --ulimit %s", limit->text);
	if (plan->command.is_silent) {
		autoclose int null = open("/dev/null", O_RDWR | O_CLOEXEC);

		TRY(descriptors_become_streams((int[]){ null, null, null }, err));
	}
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

/* execvp() also says EACCES when it merely met a folder on PATH that it could not search. */
static bool exists_on_path(const char *name)
{
	const char *search_path = getenv("PATH");

	FOR_EACH (folder, text_pieces(search_path, ':'))
		if (access(path_join(*folder, name), F_OK) == 0)
			return true;
	return false;
}

static int explain_failure(const char *name, int code)
{
	bool is_path = strchr(name, '/');
	bool exists = is_path ? access(name, F_OK) == 0 : name[0] && exists_on_path(name);

	if (exists && code == ENOENT) {
		complain("cannot run %s: its interpreter is not there inside; share that with --ro",
			 name);
		return STATUS_NOT_FOUND;
	}
	if (exists || (is_path && code != ENOENT && code != ENOTDIR)) {
		complain("cannot run %s: %s", name, strerror(code));
		return STATUS_NOT_EXECUTABLE;
	}
	complain("%s: command not found inside the sandbox; share the host's with --ro, or use an "
		 "--image that has it",
		 name);
	return STATUS_NOT_FOUND;
}

int command_main(const struct plan *plan, const struct descriptors *fds)
{
	const char *const *words = plan->command.words.items;
	struct error err;
	int report = -1;

	environ = (char **)plan->environment.items;
	FOR_EACH (variable, plan->command.variables)
		if (putenv((char *)*variable) != 0)
			return STATUS_FAILED;
	/* The one way past the probes. It runs that program, never the plan's command. */
	if (fds->of[FD_PROGRAM] >= 0)
		return become_git_job(fds->of);
	/* `cordon doctor` has the walls built for no command at all. */
	if (fds->of[FD_START] < 0 || probes_run(&plan->targets, fds->of[FD_START]) < 0 ||
	    delivery_await(fds->of[FD_START], &report) < 0 || !words)
		return STATUS_FAILED;
	if (restrict_command(plan, &err) < 0) {
		complain_of(&err);
		return STATUS_FAILED;
	}
	execvp(words[0], (char *const *)words);

	int status = explain_failure(words[0], errno);

	if (report >= 0)
		channel_send(report, &status, sizeof status);
	return status;
}
