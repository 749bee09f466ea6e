/* cordon shell: the caller's shell, as the command of a task or as one more in a running one. */
#include "base/spawn.h"
#include "base/text.h"
#include "cli/commands.h"
#include "policy/parser.h"
#include "task/run.h"
#include "task/running.h"

#include <stdlib.h>

/* The shell may lie where the task cannot see it. */
#define START "[ -x \"$SHELL\" ] || export SHELL=/bin/sh; exec \"$SHELL\""

/* One that cannot be found is for the launch to tell of. */
static int is_running(const char *name, struct error *err)
{
	autoclosetask struct task task = TASK_CLOSED;
	struct state state;

	TRY(state_open(&state, err));

	int result = task_find(&state, name, &task, err) < 0 ? 0 : task_await_running(&task, err);

	task_close(&task);
	state_close(&state);
	return result;
}

static int add_exec_option(const struct argument *given, const char *name, strings *words,
			   struct error *err)
{
	if (!given->option)
		return fail(err, "%s", given->fault);

	const char *option = given->option->name;

	if (text_equal(option, "resume") || text_equal(option, "quiet"))
		return 0;
	option = text_equal(option, "chdir") ? "workdir" : option;
	if (!options_find(subcommand_exec.options, option))
		return fail(err,
			    "%s is running, and --%s holds only from a task's start; drop it, or "
			    "stop the task first",
			    name, option);
	APPEND(*words, pool_format("--%s=%s", option, given->value));
	return 0;
}

static int enter(const struct command_line *line, const char *name, const char *shell,
		 struct error *err)
{
	strings words = CONCAT(ARGUMENTS("--interactive", "--env", shell));

	/* The task may have been started from another terminal, or from none. */
	FOR_EACH (variable, text_words("TERM COLORTERM"))
		if (getenv(*variable))
			strings_extend(&words, ARGUMENTS("--env", *variable));
	FOR_EACH (given, line->given)
		TRY(add_exec_option(given, name, &words, err));
	strings_extend(&words, ARGUMENTS(name, "/bin/sh", "-c", START));
	return subcommand_exec.main(words.items, err);
}

static int shell_main(const char *const *words, struct error *err)
{
	struct policy_parser parser = parser_defaults();
	const char *shell = pool_format("SHELL=%s", getenv("SHELL") ?: "/bin/sh");
	const struct command_line line = subcommand_split(&subcommand_shell, words);
	const char *resumed = options_last(&line, "resume");
	const char *name = resumed ?: line.operands[0];
	bool names_one = name && !line.help && !line.operands[resumed ? 0 : 1];
	int runs = names_one ? is_running(name, err) : 0;

	if (runs)
		return runs < 0 ? -1 : enter(&line, name, shell, err);
	/* First, so that -e can name another. */
	APPEND(parser.policy.variables, shell);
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
	"Open your shell in a new task, or in one that runs or has ended",
	policy_options,
	shell_main,
};
