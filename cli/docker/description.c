/* What a container was asked to be, in the fields of Docker's `inspect`. */
#include "cli/docker/docker.h"

#include "base/text.h"
#include "common/patterns.h"
#include "policy/parser.h"

/* What `inspect` shows of the options, until the container has a policy. None holds a secret. */
#define SHOWN_OPTIONS                                                                        \
	"add-host chdir cpus device hostname memory network pids-limit publish publish-all " \
	"shm-size tmpfs user"

static json_t *mount_of(const struct docker_bind *bind)
{
	return json_pack("{ss so so sb}", "Type", "bind", "Source", json_text(bind->source),
			 "Destination", json_text(bind->target), "RW", bind->writable);
}

static json_t *config_of(const struct docker_request *request, const struct command_line *line)
{
	const char *entrypoint = options_last(line, "entrypoint");

	return json_pack("{sb sb sb so* so}", "OpenStdin", request->interactive, "Tty",
			 request->tty, "Detached", request->detach, "Entrypoint",
			 entrypoint ? json_text(entrypoint) : NULL, "ExposedPorts",
			 json_texts(request->exposed.items));
}

static json_t *options_of(const struct command_line *line)
{
	strings lines = { 0 };

	FOR_EACH (each, line->given)
		if (each->option && name_matches(each->option->name, SHOWN_OPTIONS))
			APPEND(lines, pool_format("%s = %s", each->option->name, each->value));
	return json_texts(lines.items);
}

json_t *container_describe(const struct docker_request *request)
{
	const struct command_line line = options_split(policy_options, docker_words(request).items);
	const char *restart = request_value(request, "restart");
	json_t *mounts = json_array();

	FOR_EACH (bind, request->binds)
		json_array_append_new(mounts, mount_of(bind));
	FOR_EACH (volume, request->volumes)
		json_array_append_new(mounts, volume_mount_describe(volume));
	return json_pack("{so so so ss*}", "Mounts", mounts, "Config", config_of(request, &line),
			 "Options", options_of(&line), "Restart",
			 restart && restart[0] ? restart : NULL);
}
