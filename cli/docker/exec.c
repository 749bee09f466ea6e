/* docker exec */
#include "base/spawn.h"
#include "cli/docker/docker.h"
#include "common/string_list.h"

/* clang-format off */
static const struct docker_flag exec_flags[] = {
	{ "detach", 'd', NULL, flag_set_switch, REQUEST_FIELD(detach) },
	{ "env", 'e', "NAME[=VALUE]", flag_add_text, REQUEST_FIELD(variables) },
	{ "env-file", 0, "FILE", process_take_env_file },
	{ "interactive", 'i', NULL, flag_set_switch, REQUEST_FIELD(interactive) },
	{ "tty", 't', NULL, flag_set_switch, REQUEST_FIELD(tty) },
	{ "workdir", 'w', "DIR", process_take_workdir },
	{ "privileged", 0, NULL, flag_refuse, .refusal =
	  "a further command has the task's walls; give 'run' what the task needs" },
	{ "user", 'u', "USER[:GROUP]", flag_pass_if_set },
	{ 0 },
};
/* clang-format on */

static int finish_exec(struct docker_request *request, struct error *err)
{
	(void)err;
	process_add_flags(request);
	/* cordon takes one "--" away there, and Docker does not. */
	request->operands =
		CONCAT(ARGUMENTS(request->operands.items[0], "--"), request->operands.items + 1);
	return 0;
}

static int execute(struct docker_request *request, struct error *err)
{
	TRY(docker_arrange_input(request, err));
	return docker_run_native(request, err);
}

const struct docker_command docker_exec_commands[] = {
	{ "exec,container exec", "CONTAINER COMMAND [ARG...]", "exec", exec_flags, 2, MANY,
	  .finish = finish_exec, .carry_out = execute, .has_tasks_status = true },
	{ 0 },
};
