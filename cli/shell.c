/* cordon shell: the caller's shell, as the command of a task. */
#include "cli/commands.h"
#include "common/program.h"
#include "task/run.h"

#include <stdlib.h>

/* The shell may lie where the task cannot see it. */
#define START "[ -x \"$SHELL\" ] || export SHELL=/bin/sh; exec \"$SHELL\""

static int shell_main(const char *const *words, struct error *err)
{
	struct policy policy = policy_defaults();
	const char *shell = getenv("SHELL");

	/* First, so that -e can name another. */
	APPEND(policy.variables, pool_format("SHELL=%s", shell ? shell : "/bin/sh"));
	TRY(subcommand_parse(&subcommand_shell, &policy, words, &words, err));
	if (words[0] && (words[1] || policy.resume))
		return fail(err, "write 'cordon shell [OPTIONS] [TASK]', with the options first");
	if (words[0])
		policy.resume = words[0];
	TRY(policy_check(&policy, err));
	policy.image.entrypoint = policy.image.reference ? "" : NULL;
	return run_task(&policy, &policy, ARGUMENTS("/bin/sh", "-c", START), err);
}

const struct subcommand subcommand_shell = {
	"shell",
	"[OPTIONS OF cordon run] [TASK]",
	"Open your shell in a new task, or in one that has ended",
	policy_options,
	shell_main,
};
