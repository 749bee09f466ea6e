/* The commands that ask about containers. */
#include "cli/docker/docker.h"

static int list(struct docker_request *request, struct error *err)
{
	task_rows tasks = { 0 };
	struct state state;

	TRY(state_open(&state, err));
	TRY(listing_gather(&state, containers_need_all(request), &tasks, err));
	return containers_list(request, tasks, err);
}

static int inspect(struct docker_request *request, struct error *err)
{
	task_rows tasks = { 0 };
	struct state state;

	TRY(state_open(&state, err));
	listing_find(&state, request->operands, &tasks);
	TRY(containers_inspect(request, tasks, err));
	return tasks.count == request->operands.count ? 0 : STATUS_FAILED;
}

/* clang-format off */
static const struct docker_flag ps_flags[] = {
	{ "all", 'a', NULL, flag_set_switch, REQUEST_FIELD(all) },
	{ "filter", 'f', "KEY=VALUE", flag_add_text, REQUEST_FIELD(filters) },
	{ "format", 0, "TEMPLATE", flag_set_text, REQUEST_FIELD(format) },
	{ "latest", 'l', NULL, flag_set_switch, REQUEST_FIELD(latest) },
	{ "no-trunc", 0, NULL, flag_set_switch, REQUEST_FIELD(untruncated) },
	{ "quiet", 'q', NULL, flag_set_switch, REQUEST_FIELD(quiet) },
	{ 0 },
};

static const struct docker_flag inspect_flags[] = {
	{ "format", 'f', "TEMPLATE", flag_set_text, REQUEST_FIELD(format) },
	{ "type", 0, "TYPE", flag_refuse, .usual = "container", .refusal =
	  "that is not supported; 'cordon image ls --json' describes the images" },
	{ 0 },
};

const struct docker_command docker_query_commands[] = {
	{ "ps,container ls,container list,container ps", "", "ps", ps_flags, .carry_out = list },
	{ "inspect,container inspect", "CONTAINER...", "inspect", inspect_flags, 1, MANY, .carry_out = inspect },
	{ 0 },
};
/* clang-format on */
