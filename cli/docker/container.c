#include "cli/docker/container.h"

#include "base/text.h"

bool container_has_id(const json_t *task, const char *id)
{
	return text_equal(json_peek_text(task, "name"), id) ||
	       text_equal(json_peek_text(task, "run_id"), id);
}

const char *container_state(const json_t *task)
{
	static const char *const states[][2] = {
		{ "starting", "created" },
		{ "running", "running" },
		{ "saving", "running" },
		{ "stale", "dead" },
	};

	for (size_t i = 0; i < COUNT(states); i++)
		if (text_equal(json_peek_text(task, "state"), states[i][0]))
			return states[i][1];
	return "exited";
}
