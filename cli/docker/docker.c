/* cordon docker: Docker's command line, translated and given to cordon's commands. */
#include "base/cleanup.h"
#include "base/say.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/docker/commands.h"
#include "cli/docker/containers.h"
#include "cli/docker/docker_run.h"
#include "cli/docker/flags.h"
#include "cli/stop.h"
#include "common/program.h"

#include <fcntl.h>

static int run_native(const struct docker_request *request, struct error *err)
{
	for (size_t i = 0; subcommand_at(i); i++)
		if (text_equal(subcommand_at(i)->name, request->command->native))
			return subcommand_at(i)->main(docker_words(request).items, err);
	return fail(err, "cordon has no command '%s'", request->command->native);
}

static int list_tasks(const struct docker_request *request, struct error *err)
{
	task_rows tasks = { 0 };
	struct state state;

	TRY(state_open(&state, err));
	TRY(listing_gather(&state, containers_need_all(request), &tasks, err));
	return containers_list(request, tasks, err);
}

static int inspect_tasks(const struct docker_request *request, struct error *err)
{
	task_rows tasks = { 0 };
	struct state state;

	TRY(state_open(&state, err));
	listing_find(&state, request->operands, &tasks);
	TRY(containers_inspect(request, tasks, err));
	return tasks.count == request->operands.count ? 0 : STATUS_FAILED;
}

static const struct task_row *find(task_rows tasks, const char *id)
{
	FOR_EACH (task, tasks)
		if (container_has_id(task, id))
			return task;
	return NULL;
}

static int kill_running(strings names, task_rows *before, task_rows *after, struct error *err)
{
	strings running = { 0 };
	struct state state;

	TRY(state_open(&state, err));
	TRY(listing_gather(&state, true, before, err));
	FOR_EACH (name, names) {
		const struct task_row *task = find(*before, *name);

		if (task && task->is_locked)
			APPEND(running, *name);
	}
	/* One that has ended by itself meanwhile is no failure; one that still runs is, for rm. */
	kill_tasks(&state, running);
	return listing_gather(&state, true, after, err);
}

/* Docker's --force kills a running task. It is not cordon's, which deletes unsaved work. */
static int remove_tasks(const struct docker_request *request, struct error *err)
{
	task_rows before = { 0 };
	task_rows after = { 0 };
	int status = 0;

	/* The names on standard output tell what was removed. */
	say_quietly(true);
	if (request->force)
		TRY(kill_running(request->operands, &before, &after, err));
	FOR_EACH (name, request->operands) {
		/* One that was started with --rm is gone once it has been killed. */
		bool is_gone = request->force && !find(after, *name);
		int result = is_gone ? 0 : subcommand_rm.main(ARGUMENTS(*name), err);

		TRY(result);
		if (result != 0)
			status = result;
		else if (!is_gone || find(before, *name))
			puts(*name);
	}
	return status;
}

static int arrange_input(const struct docker_request *request, struct error *err)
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

static int carry_out(struct docker_request *request, struct error *err)
{
	switch (request->command->kind) {
	case DOCKER_RUN:
	case DOCKER_EXEC:
		TRY(arrange_input(request, err));
		if (request->command->kind == DOCKER_RUN)
			TRY(docker_run_prepare(request, err));
		return run_native(request, err);
	case DOCKER_PS:
		return list_tasks(request, err);
	case DOCKER_INSPECT:
		return inspect_tasks(request, err);
	case DOCKER_RM:
		return remove_tasks(request, err);
	default:
		return run_native(request, err);
	}
}

static int docker_main(const char *const *words, struct error *err)
{
	struct docker_request request;

	/* Scripts try these to see whether there is a Docker. */
	if (words[0] && !words[1] && flag_is_among(words[0], "info version --version -v"))
		return printf("cordon " VERSION "+" COMMIT ", in place of Docker\n") < 0;
	TRY(docker_translate(words, &request, err));
	if (request.help) {
		docker_print_help(request.command);
		return 0;
	}

	enum docker_kind kind = request.command->kind;
	int status = carry_out(&request, err);

	if (kind != DOCKER_RUN && status < 0 && err->status == STATUS_FAILED)
		err->status = DOCKER_FAILED;
	/* From these three, a 125 is the status of the task's command. */
	if (kind == DOCKER_RUN || kind == DOCKER_EXEC || kind == DOCKER_ATTACH)
		return status;
	return status == STATUS_FAILED ? DOCKER_FAILED : status;
}

const struct subcommand subcommand_docker = {
	"docker",
	"COMMAND [OPTIONS]",
	"Take Docker's command line: run, ps, logs, exec, stop, rm, pull and more",
	.main = docker_main,
};
