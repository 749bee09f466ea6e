/* cordon docker: Docker's command line, translated in docker/ and given to cordon's commands. */
#include "base/cleanup.h"
#include "base/files.h"
#include "base/say.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/docker/commands.h"
#include "cli/docker/containers.h"
#include "cli/docker/docker_run.h"
#include "cli/docker/flags.h"
#include "common/program.h"

static const struct subcommand *const natives[] = {
	&subcommand_run,      &subcommand_exec, &subcommand_ps,		&subcommand_inspect,
	&subcommand_logs,     &subcommand_wait, &subcommand_stop,	&subcommand_kill,
	&subcommand_attach,   &subcommand_rm,	&subcommand_image_pull, &subcommand_image_rm,
	&subcommand_image_ls,
};

static int run_native(const struct docker_request *request, struct error *err)
{
	for (size_t i = 0; i < COUNT(natives); i++)
		if (text_equal(natives[i]->name, request->command->native))
			return natives[i]->main(docker_words(request).items, err);
	return fail(err, "cordon has no command '%s'", request->command->native);
}

/* Runs a command for the JSON that it prints, and returns its status. */
static int ask(const struct subcommand *native, const char *const *words, json_t **answer,
	       struct error *err)
{
	autoclose int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
	autoclose int file = open_memory_file("", 0);

	if (output < 0 || file < 0 || fflush(stdout) != 0 || dup2(file, STDOUT_FILENO) < 0)
		return fail_errno(err, "cannot make a file in memory");

	int status = native->main(words, err);
	int flushed = fflush(stdout);

	if (dup2(output, STDOUT_FILENO) < 0 || flushed != 0 || lseek(file, 0, SEEK_SET) < 0)
		return fail_errno(err, "cannot read what 'cordon %s' printed", native->name);
	TRY(status);

	const char *text = read_rest(file, MIB(1024), NULL);

	*answer = text ? json_loads(text, 0, NULL) : NULL;
	return *answer ? status : fail(err, "'cordon %s' printed no JSON", native->name);
}

static int ask_for_tasks(json_t **tasks, struct error *err)
{
	return ask(&subcommand_ps, ARGUMENTS("--all", "--json"), tasks, err);
}

static int list_tasks(const struct docker_request *request, struct error *err)
{
	json_auto_t *tasks = NULL;

	TRY(containers_need_all(request) ? ask_for_tasks(&tasks, err)
					 : ask(&subcommand_ps, ARGUMENTS("--json"), &tasks, err));
	return containers_list(request, tasks, err);
}

static int inspect_tasks(const struct docker_request *request, struct error *err)
{
	json_auto_t *tasks = NULL;
	int status = ask(&subcommand_inspect, docker_words(request).items, &tasks, err);

	TRY(status);
	TRY(containers_inspect(request, tasks, err));
	return status;
}

static int kill_running(strings names, const json_t *tasks, struct error *err)
{
	json_auto_t *killed = NULL;
	strings words = { 0 };

	APPEND(words, "--json");
	FOR_EACH (name, names)
		if (json_get_number(containers_find(tasks, *name), "pid", 0))
			APPEND(words, *name);
	/* One that has ended by itself meanwhile is no failure; one that still runs is, for rm. */
	return words.count > 1 ? ask(&subcommand_kill, words.items, &killed, err) : 0;
}

/* Docker's --force kills a running task. It is not cordon's, which deletes unsaved work. */
static int remove_tasks(const struct docker_request *request, struct error *err)
{
	json_auto_t *before = NULL;
	json_auto_t *after = NULL;
	int status = 0;

	/* The names on standard output tell what was removed. */
	say_quietly(true);
	if (request->force) {
		TRY(ask_for_tasks(&before, err));
		TRY(kill_running(request->operands, before, err));
		TRY(ask_for_tasks(&after, err));
	}
	FOR_EACH (name, request->operands) {
		/* One that was started with --rm is gone once it has been killed. */
		bool is_gone = request->force && !containers_find(after, *name);
		int result = is_gone ? 0 : subcommand_rm.main(ARGUMENTS(*name), err);

		TRY(result);
		if (result != 0)
			status = result;
		else if (!is_gone || containers_find(before, *name))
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

static int run_command(struct docker_request *request, struct error *err)
{
	TRY(arrange_input(request, err));
	if (request->command->kind == DOCKER_RUN)
		TRY(docker_run_prepare(request, err));
	return run_native(request, err);
}

static int carry_out(struct docker_request *request, struct error *err)
{
	switch (request->command->kind) {
	case DOCKER_RUN:
	case DOCKER_EXEC:
		return run_command(request, err);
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
