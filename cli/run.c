/* cordon run: its own options. */
#include "cli/commands.h"
#include "policy/parser.h"
#include "task/preview.h"
#include "task/result.h"

struct settings {
	struct policy_parser parser;
	bool dry_run;
	const char *result; /* result_open() has taken it already */
};

static const struct option options[] = {
	{ "dry-run", NULL, "print the plan, and run nothing", option_set_switch,
	  offsetof(struct settings, dry_run) },
	{ "result", "FILE", "write how the run ended to FILE, as JSON", option_set_text,
	  offsetof(struct settings, result) },
	{ 0 },
};

static int run_as_told(const struct command_line *line, struct error *err)
{
	struct settings settings = { parser_defaults() };
	const struct policy *policy = &settings.parser.policy;
	const struct invocation *invocation = &settings.parser.invocation;
	const char *const *command = line->operands;

	TRY(subcommand_take(&subcommand_run, &settings, line, err));
	TRY(policy_check(&settings.parser, err));
	if (settings.dry_run) {
		static struct run preview;

		TRY(preview_make(&preview, policy, invocation, command, err));
		preview_print(&preview);
		return 0;
	}
	if (!command[0] && !policy->image.reference)
		return fail(err,
			    "no command to run; write 'cordon run [OPTIONS] -- COMMAND [ARG...]'");
	return run_task(policy, policy, invocation, command, err);
}

static int run_main(const char *const *words, struct error *err)
{
	const struct command_line line = subcommand_split(&subcommand_run, words);

	TRY(result_open(&line, err));
	return result_close(run_as_told(&line, err), err);
}

const struct subcommand subcommand_run = {
	"run",
	"[OPTIONS] [--] COMMAND [ARG...]",
	"Run a command confined, in a git worktree of its own",
	options,
	run_main,
	policy_options,
};
