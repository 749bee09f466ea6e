#include "task/notify.h"

#include "base/clock.h"
#include "base/say.h"
#include "common/program.h"
#include "task/audit/audit.h"

#include <unistd.h>

#define COMMAND_WAIT MINUTES(1)

static strings environment_for(const struct state *state, const struct notice *notice)
{
	/* Or a cordon that the command runs could take another state folder from there. */
	strings own = CONCAT(ARGUMENTS(pool_format("CORDON_STATE_DIR=%s", state->path)),
			     notice->variables);
	strings callers = CONCAT((const char *const *)environ);

	FOR_EACH (variable, own)
		callers = strings_not_starting(callers,
					       pool_slice(*variable, strcspn(*variable, "=") + 1));
	return CONCAT(callers.items, own.items);
}

int notify(const struct state *state, const struct notice *notice, struct error *err)
{
	const struct program shell = {
		.arguments = ARGUMENTS("/bin/sh", "-c", notice->command),
		.environment = environment_for(state, notice).items,
		/* Not the caller's folder, which a task may have written to. */
		.directory = "/",
		.time_limit = COMMAND_WAIT,
	};
	const json_t *record = notice->record;
	struct program_result result;
	struct error logging;
	bool has_ended = program_try(program_given(shell, json_line(record)), &result, err) == 0;

	if (audit(state, notice->kind, json_get_text(record, "run_id"),
		  json_pack("{sO sO* so}", "task", json_object_get(record, "task"), "host",
			    json_object_get(record, "host"), "status",
			    has_ended ? json_integer(result.status) : json_null()),
		  &logging) < 0)
		complain_of(&logging);
	if (!has_ended)
		return fail_within(err, "the %s command failed", notice->option);
	if (result.status != 0)
		return fail(err, "the %s command ended with %d%s%s", notice->option, result.status,
			    result.complaint[0] ? ": " : "", result.complaint);
	return 0;
}
