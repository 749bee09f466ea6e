/* The commands that make, start, follow, pause, end and remove containers. */
#include "cli/docker/life.h"

#include "base/say.h"
#include "base/text.h"
#include "cli/commands.h"
#include "common/string_list.h"
#include "task/control.h"

#include <unistd.h>

static const char *copy_of(const char *text)
{
	return pool_copy(text);
}

/* For the next run, as this one wipes the secrets that it finds there. */
static strings save_variables(const struct container_order *order)
{
	if (!order->restart.when)
		return (strings){ 0 };
	return strings_map(
		strings_not_starting(CONCAT((const char *const *)environ), "CORDON_STATE_DIR="),
		copy_of);
}

int container_launch(struct docker_request *request, json_t *described, struct error *err)
{
	const struct container_order *order = &request->order;
	strings variables = save_variables(order);

	TRY(life_complete_order(request, err));
	if (!order->only_creates)
		TRY(docker_arrange_input(request, err));
	TRY(volumes_inherit(request, described, err));
	TRY(binds_prepare(request, err));

	json_auto_t *container = json_incref(described) ?: container_describe(request);
	int status = run_as_container(docker_words(request).items, container, order, err);

	if (order->restart.when)
		container_await_restart(variables);
	return status;
}

static int run_container(struct docker_request *request, struct error *err)
{
	return container_launch(request, NULL, err);
}

static int create_container(struct docker_request *request, struct error *err)
{
	if (life_has_flag(request, "resume"))
		return fail(err, "--resume is for a task that exists; give it to 'run'");
	if (request->result)
		return fail(err, "--result tells of one run; give it to 'run'");
	request->order.only_creates = true;
	return container_launch(request, NULL, err);
}

static int ask_each(strings names, enum request_kind kind, struct error *err)
{
	struct state state;
	int status = 0;

	TRY(state_open(&state, err));
	FOR_EACH (name, names) {
		autoclosetask struct task task = TASK_CLOSED;

		if (task_find(&state, *name, &task, err) == 0 &&
		    control_ask(&task, &(struct request){ kind }, err) == 0) {
			puts(*name);
			continue;
		}
		complain_of(err);
		status = DOCKER_FAILED;
	}
	return status;
}

static int pause_containers(struct docker_request *request, struct error *err)
{
	return ask_each(request->operands, REQUEST_PAUSE, err);
}

static int unpause_containers(struct docker_request *request, struct error *err)
{
	return ask_each(request->operands, REQUEST_UNPAUSE, err);
}

/* clang-format off */
/* start.c reads the rows that have no handler from the request's `given`. */
static const struct docker_flag start_flags[] = {
	{ "attach", 'a', NULL, flag_set_switch, REQUEST_FIELD(attach) },
	{ "interactive", 'i', NULL, flag_set_switch, REQUEST_FIELD(interactive) },
	{ "restart-of", 0, "RUN_ID" },
	{ "upstream-proxy", 0, "URL" },
	{ 0 },
};

static const struct docker_flag restart_flags[] = {
	{ "signal", 's', "SIGNAL", flag_pass_if_set },
	{ "time", 0, "SECONDS", flag_pass },
	{ "timeout", 't', "SECONDS", flag_pass },
	{ "upstream-proxy", 0, "URL" },
	{ 0 },
};

static const struct docker_flag prune_flags[] = {
	{ "filter", 0, "KEY=VALUE", flag_add_text, REQUEST_FIELD(filters) },
	{ "force", 'f', NULL, flag_set_switch, REQUEST_FIELD(force) },
	{ 0 },
};

static const struct docker_flag logs_flags[] = {
	{ "follow", 'f', NULL, flag_pass },
	{ "since", 0, "TIME", flag_pass_time },
	{ "tail", 'n', "N", flag_pass },
	{ "timestamps", 't', NULL, flag_pass },
	{ "until", 0, "TIME", flag_pass_time },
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
	{ "volumes", 'v', NULL, flag_set_switch, REQUEST_FIELD(stored.with_volumes) },
	{ 0 },
};

const struct docker_command docker_life_commands[] = {
	{ "run,container run", "IMAGE [COMMAND [ARG...]]", "run", docker_run_flags, 1, MANY,
	  .finish = docker_run_finish, .carry_out = run_container, .describes_container = true,
	  .has_tasks_status = true },
	{ "create,container create", "IMAGE [COMMAND [ARG...]]", NULL, docker_run_flags, 1, MANY,
	  .finish = docker_run_finish, .carry_out = create_container, .describes_container = true },
	{ "start,container start", "CONTAINER...", NULL, start_flags, 1, MANY, .carry_out = containers_start,
	  .has_tasks_status = true },
	{ "restart,container restart", "CONTAINER...", NULL, restart_flags, 1, MANY, .carry_out = containers_restart },
	{ "pause,container pause", "CONTAINER...", NULL, docker_no_flags, 1, MANY, .carry_out = pause_containers },
	{ "unpause,container unpause", "CONTAINER...", NULL, docker_no_flags, 1, MANY, .carry_out = unpause_containers },
	{ "logs,container logs", "CONTAINER", "logs", logs_flags, 1, 1 },
	{ "attach,container attach", "CONTAINER", "attach", attach_flags, 1, 1, .has_tasks_status = true },
	{ "wait,container wait", "CONTAINER...", "wait", docker_no_flags, 1, MANY },
	{ "stop,container stop", "CONTAINER...", "stop", stop_flags, 1, MANY },
	{ "kill,container kill", "CONTAINER...", "kill", kill_flags, 1, MANY },
	{ "rm,container rm,container remove", "CONTAINER...", "rm", rm_flags, 1, MANY, .carry_out = containers_remove },
	{ "container prune", "", NULL, prune_flags, .carry_out = containers_prune },
	{ 0 },
};
/* clang-format on */
