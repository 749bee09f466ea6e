/* cordon shell: the caller's shell, as the command of a task. */
#include "base/spawn.h"
#include "cli/commands.h"
#include "policy/parser.h"
#include "task/run.h"

#include <stdlib.h>

/* The shell may lie where the task cannot see it. */
#define START "[ -x \"$SHELL\" ] || export SHELL=/bin/sh; exec \"$SHELL\""

static int shell_main(const char *const *words, struct error *err)
{
	struct policy_parser parser = parser_defaults();
	const char *shell = getenv("SHELL");

	/* First, so that -e can name another. */
	APPEND(parser.policy.variables, pool_format("SHELL=%s", shell ? shell : "/bin/sh"));
	TRY(subcommand_parse(&subcommand_shell, &parser, words, &words, err));
	if (words[0] && (words[1] || parser.invocation.resume))
		return fail(err, "write 'cordon shell [OPTIONS] [TASK]', with the options first");
	if (words[0])
		parser.invocation.resume = words[0];
	TRY(policy_check(&parser, err));
	parser.invocation.entrypoint = parser.policy.image.reference ? "" : NULL;
	return run_task(&parser.policy, &parser.policy, &parser.invocation,
			ARGUMENTS("/bin/sh", "-c", START), err);
}

const struct subcommand subcommand_shell = {
	"shell",
	"[OPTIONS OF cordon run] [TASK]",
	"Open your shell in a new task, or in one that has ended",
	policy_options,
	shell_main,
};
