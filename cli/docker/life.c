/* The commands that start, follow, end and remove containers. */
#include "base/say.h"
#include "base/spawn.h"
#include "cli/commands.h"
#include "cli/docker/docker.h"

static int run_container(struct docker_request *request, struct error *err)
{
	TRY(docker_arrange_input(request, err));
	TRY(volumes_inherit(request, err));
	TRY(binds_prepare(request, err));

	json_auto_t *container = container_describe(request);

	return run_as_container(docker_words(request).items, container, err);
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
static int remove_tasks(struct docker_request *request, struct error *err)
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

/* clang-format off */
static const struct docker_flag logs_flags[] = {
	{ "follow", 'f', NULL, flag_pass },
	{ "since", 0, "TIME", flag_pass_if_set },
	{ "tail", 'n', "N", flag_pass },
	{ "timestamps", 't', NULL, flag_pass },
	{ "until", 0, "TIME", flag_pass_if_set },
	{ 0 },
};

static const struct docker_flag attach_flags[] = {
	{ "no-stdin", 0, NULL, flag_pass },
	{ "sig-proxy", 0, NULL, flag_pass },
	{ 0 },
};

static const struct docker_flag stop_flags[] = {
	{ "signal", 's', "SIGNAL", flag_pass_if_set },
	{ "time", 0, "SECONDS", flag_pass },
	{ "timeout", 't', "SECONDS", flag_pass },
	{ 0 },
};

static const struct docker_flag kill_flags[] = {
	{ "signal", 's', "SIGNAL", flag_pass_if_set },
	{ 0 },
};

static const struct docker_flag rm_flags[] = {
	{ "force", 'f', NULL, flag_set_switch, REQUEST_FIELD(force) },
	/* A task has no anonymous volume to be left behind. */
	{ "volumes", 'v', NULL },
	{ 0 },
};

const struct docker_command docker_life_commands[] = {
	{ "run,container run", "IMAGE [COMMAND [ARG...]]", "run", docker_run_flags, 1, MANY,
	  .finish = docker_run_finish, .carry_out = run_container, .describes_container = true,
	  .has_tasks_status = true },
	{ "logs,container logs", "CONTAINER", "logs", logs_flags, 1, 1 },
	{ "attach,container attach", "CONTAINER", "attach", attach_flags, 1, 1, .has_tasks_status = true },
	{ "wait,container wait", "CONTAINER...", "wait", docker_no_flags, 1, MANY },
	{ "stop,container stop", "CONTAINER...", "stop", stop_flags, 1, MANY },
	{ "kill,container kill", "CONTAINER...", "kill", kill_flags, 1, MANY },
	{ "rm,container rm,container remove", "CONTAINER...", "rm", rm_flags, 1, MANY, .carry_out = remove_tasks },
	{ 0 },
};
/* clang-format on */
