/* The flags of `run` that are about a container's life, and what `start` needs of the whole line.
 */
#include "cli/docker/life.h"

#include "base/text.h"
#include "cli/commands.h"
#include "cli/repeat.h"
#include "common/caller.h"
#include "common/patterns.h"

#include <unistd.h>

/* The variables are stored apart, with their values as they were. */
#define NOT_KEPT "attach cidfile detach dry-run env env-file pull result resume setenv sig-proxy"

int life_take_attach(struct docker_request *request, const char *value, struct error *err)
{
	static const char *const streams[] = { "stdin", "stdout", "stderr" };
	bool *unshown = request->order.unshown;

	if (!request->has_streams)
		unshown[STDOUT_FILENO] = unshown[STDERR_FILENO] = true;
	request->has_streams = true;
	for (size_t fd = 0; fd < COUNT(streams); fd++) {
		if (strcasecmp(value, streams[fd]) == 0) {
			unshown[fd] = false;
			return 0;
		}
	}
	return fail(err, "write STDIN, STDOUT or STDERR");
}

int life_take_restart(struct docker_request *request, const char *value, struct error *err)
{
	const char *count = text_after(value, "on-failure:");
	struct restart_policy *policy = &request->order.restart;
	uint64_t most = 0;

	/* These two differ only after the restart of a daemon. */
	if (name_matches(value, "always unless-stopped"))
		*policy = (struct restart_policy){ RESTART_ALWAYS };
	else if (text_equal(value, "on-failure") ||
		 (count && text_to_number(count, INT32_MAX, &most)))
		*policy = (struct restart_policy){ RESTART_ON_FAILURE, (int64_t)most };
	else if (!value[0] || text_equal(value, "no"))
		*policy = (struct restart_policy){ RESTART_NEVER };
	else
		return fail(err, "write no, on-failure, on-failure:N, always or unless-stopped");
	return 0;
}

int life_take_sig_proxy(struct docker_request *request, const char *value, struct error *err)
{
	(void)err;
	request->order.outlives_client = text_equal(value, "false");
	return 0;
}

int life_take_stop_signal(struct docker_request *request, const char *value, struct error *err)
{
	if (value[0] && !signal_named(value))
		return fail(err, "write a signal's name, such as TERM or SIGHUP, or its number");
	request->order.stop_signal = value[0] ? value : NULL;
	return 0;
}

bool life_has_flag(const struct docker_request *request, const char *name)
{
	bool is_on = false;

	FOR_EACH (given, request->given)
		if (text_equal(given->name, name))
			is_on = !text_same(given->value, "false");
	return is_on;
}

/* cordon's options whose values are not to be stored, or would not give the same again. */
static strings find_lacking(const struct docker_request *request)
{
	const struct command_line line =
		subcommand_split(&subcommand_run, docker_words(request).items);
	struct kept_option kept;
	strings names = { 0 };

	FOR_EACH (argument, line.given)
		if (kept_option_of(argument, &kept) && kept.stand_in == VALUE_GONE)
			APPEND(names, kept.name);
	return names;
}

static void keep_line(struct docker_request *request)
{
	struct container_line *line = &request->order.line;

	line->directory = caller()->origin ?: "/";
	line->lacking = find_lacking(request);
	FOR_EACH (given, request->given) {
		if (name_matches(given->name, NOT_KEPT) ||
		    texts_contain(line->lacking.items, line->lacking.count, given->name))
			continue;
		if (given->value)
			APPEND(line->flags, pool_format("--%s=%s", given->name, given->value));
		for (size_t i = 0; i < given->count; i++)
			APPEND(line->flags, request->words.items[given->first + i]);
	}
}

int life_complete_order(struct docker_request *request, struct error *err)
{
	const struct container_order *order = &request->order;

	if (request->has_streams && request->detach)
		return fail(err, "-a and -d contradict each other; drop one");
	if (order->restart.when && life_has_flag(request, "rm"))
		return fail(err, "--restart and --rm contradict each other; drop one");
	if (order->name)
		return 0;
	keep_line(request);
	FOR_EACH (name, order->line.lacking) {
		if (order->restart.when)
			return fail(err,
				    "--restart: --%s has a password or reads a pipe, and so cannot "
				    "be repeated; put it in a policy file",
				    *name);
		if (order->only_creates && !text_equal(*name, "upstream-proxy"))
			return fail(err, "--%s reads a pipe, which 'start' could not; name a file",
				    *name);
	}
	return 0;
}
