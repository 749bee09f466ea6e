/* The commands that ask about containers. */
#include "cli/docker/container.h"

#include "base/say.h"
#include "base/text.h"

static int list(struct docker_request *request, struct error *err)
{
	task_rows tasks = { 0 };
	struct state state;

	TRY(state_open(&state, err));
	TRY(listing_gather(&state, containers_need_all(request), &tasks, err));
	return containers_list(request, tasks, err);
}

static json_t *find_container(const struct state *state, const char *name, bool with_size,
			      struct error *err)
{
	task_rows tasks = { 0 };

	if (container_find(state, name, &tasks, err) < 0)
		return NULL;
	/* For json_pack(), which fails in silence. */
	error_set(err, STATUS_FAILED, EBADMSG, "cannot describe %s", name);
	return container_details(tasks.items, with_size);
}

/* In the order in which `inspect` looks. */
static const struct {
	const char *type;
	details_finder *find;
} objects[] = {
	{ "container" },
	{ "image", docker_image_details },
	{ "volume", docker_volume_details },
};

static json_t *find_object(const struct docker_request *request, const struct state *state,
			   const char *name, struct error *err)
{
	for (size_t i = 0; i < COUNT(objects); i++) {
		if (request->type && !text_equal(request->type, objects[i].type))
			continue;

		json_t *found = objects[i].find
					? objects[i].find(state, name, err)
					: find_container(state, name, request->with_size, err);

		/* With no code, it is no name for this type. */
		if (found || request->type || (err->code && err->code != ENOENT))
			return found;
	}
	error_set(err, STATUS_FAILED, 0, "No such object: %.200s", name);
	return NULL;
}

static int inspect(struct docker_request *request, struct error *err)
{
	json_auto_t *found = json_array();
	struct state state;

	TRY(state_open(&state, err));
	FOR_EACH (name, request->operands)
		if (json_array_append_new(found, find_object(request, &state, *name, err)) < 0)
			complain_of(err);
	TRY(template_print_details(request->format, found, err));
	return json_array_size(found) == request->operands.count ? 0 : DOCKER_FAILED;
}

static int inspect_containers(struct docker_request *request, struct error *err)
{
	request->type = "container";
	return inspect(request, err);
}

static int take_type(struct docker_request *request, const char *value, struct error *err)
{
	strings types = { 0 };

	request->type = value[0] ? value : NULL;
	for (size_t i = 0; i < COUNT(objects); i++) {
		if (!value[0] || text_equal(value, objects[i].type))
			return 0;
		APPEND(types, objects[i].type);
	}
	return fail(err, "the types are %s", text_join(types, ", "));
}

static int show_ports(struct docker_request *request, struct error *err)
{
	const char *name = request->operands.items[0];
	const char *asked = request->operands.items[1] ?: "";
	const char *protocol = asked + strcspn(asked, "/");
	bool is_found = !asked[0];
	task_rows tasks = { 0 };
	struct state state;
	uint64_t inner = 0;

	if (asked[0] &&
	    !text_to_number(pool_slice(asked, (size_t)(protocol - asked)), UINT16_MAX, &inner))
		return fail(err, "'%.100s' is no port; write one like 80 or 80/tcp", asked);
	TRY(state_open(&state, err));
	TRY(container_find(&state, name, &tasks, err));
	FOR_EACH (port, container_ports_open(tasks.items)) {
		if (port->address && !asked[0]) {
			printf("%u/tcp -> %s\n", port->inner, container_port_address(port));
		} else if (port->address && port->inner == inner && text_after("/tcp", protocol)) {
			puts(container_port_address(port));
			is_found = true;
		}
	}
	return is_found ? 0 : fail(err, "No public port '%.100s' published for %s", asked, name);
}

/* clang-format off */
static const struct docker_flag ps_flags[] = {
	{ "all", 'a', NULL, flag_set_switch, REQUEST_FIELD(all) },
	{ "filter", 'f', "KEY=VALUE", flag_add_text, REQUEST_FIELD(filters) },
	{ "format", 0, "TEMPLATE", flag_set_text, REQUEST_FIELD(format) },
	{ "last", 'n', "N", flag_set_text, REQUEST_FIELD(last) },
	{ "latest", 'l', NULL, flag_set_switch, REQUEST_FIELD(latest) },
	{ "no-trunc", 0, NULL, flag_set_switch, REQUEST_FIELD(untruncated) },
	{ "quiet", 'q', NULL, flag_set_switch, REQUEST_FIELD(quiet) },
	{ "size", 's', NULL, flag_set_switch, REQUEST_FIELD(with_size) },
	{ 0 },
};

static const struct docker_flag inspect_flags[] = {
	{ "format", 'f', "TEMPLATE", flag_set_text, REQUEST_FIELD(format) },
	{ "size", 's', NULL, flag_set_switch, REQUEST_FIELD(with_size) },
	{ "type", 0, "TYPE", take_type },
	{ 0 },
};

const struct docker_command docker_query_commands[] = {
	{ "ps,container ls,container list,container ps", "", "ps", ps_flags, .carry_out = list },
	{ "inspect", "NAME...", "inspect", inspect_flags, 1, MANY, .carry_out = inspect },
	{ "container inspect", "CONTAINER...", "inspect", inspect_flags, 1, MANY, .carry_out = inspect_containers },
	{ "port,container port", "CONTAINER [PORT[/tcp]]", "port", docker_no_flags, 1, 2, .carry_out = show_ports },
	{ "top,container top", "CONTAINER", NULL, docker_no_flags, 1, 1, .carry_out = docker_top },
	{ 0 },
};
/* clang-format on */
