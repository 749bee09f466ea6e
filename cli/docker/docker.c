/* cordon docker: Docker's command line, translated and given to cordon's commands. */
#include "cli/docker/docker.h"

#include "base/cleanup.h"
#include "base/path.h"
#include "base/say.h"
#include "cli/commands.h"
#include "common/caller.h"
#include "task/result.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int docker_arrange_input(const struct docker_request *request, struct error *err)
{
	if (request->interactive && request->tty && !request->detach && !isatty(STDIN_FILENO))
		return fail_status(err, DOCKER_FAILED,
				   "the input device is not a TTY; drop -t, or -i");
	if (request->interactive)
		return 0;

	autoclose int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (null < 0 || dup2(null, STDIN_FILENO) < 0)
		return fail_errno(err, "cannot open /dev/null");
	return 0;
}

int docker_run_native(struct docker_request *request, struct error *err)
{
	const struct subcommand *native = subcommand_named(request->command->native);

	if (native)
		return native->main(docker_words(request).items, err);
	return fail(err, "cordon has no command '%s'", request->command->native);
}

static int carry_out(struct docker_request *request, struct error *err)
{
	const struct docker_command *command = request->command;

	/* Absolute, as a run may go on in the checkout that it mounts. */
	if (request->config && request->config[0] &&
	    setenv("DOCKER_CONFIG", path_tidy(request->config, caller()->directory ?: "/"), true) <
		    0)
		return fail_errno(err, "--config");
	FOR_EACH (note, request->notes)
		if (!request->quiet)
			say("%s", *note);

	int status = (command->carry_out ?: docker_run_native)(request, err);

	if (!command->describes_container && status < 0 && err->status == STATUS_FAILED)
		err->status = DOCKER_FAILED;
	return status == STATUS_FAILED && !command->has_tasks_status ? DOCKER_FAILED : status;
}

static int docker_main(const char *const *words, struct error *err)
{
	struct docker_request request;

	task_names_are_dockers();

	int translated = docker_translate(words, &request, err);

	if (translated == 0 && request.help) {
		docker_print_help(request.command);
		return 0;
	}
	/* A fault in the line has a result too. */
	TRY(result_open_file(request.result, err));
	return result_close(translated < 0 ? -1 : carry_out(&request, err), err);
}

const struct subcommand subcommand_docker = {
	"docker",
	"COMMAND [OPTIONS]",
	"Take Docker's command line: run, ps, logs, exec, stop, rm, pull and more",
	.main = docker_main,
};
