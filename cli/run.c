/* cordon run and cordon fork: their own options. */
#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/docker/docker.h"
#include "cli/repeat.h"
#include "common/patterns.h"
#include "common/string_list.h"
#include "policy/agents/agents.h"
#include "policy/parser.h"
#include "task/agents/command.h"
#include "task/containers/visit.h"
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

/* Its line, or a policy file, may still say how that began. */
static void go_on_in_worktree(struct invocation *invocation)
{
	invocation->resume = invocation->order->name;
	invocation->name = invocation->from = invocation->snapshot = NULL;
}

/* `parent` is the record of the task `fork`; both are NULL for a plain run. */
static int run_as_told(const struct command_line *line, const char *fork,
		       const struct task_record *parent, json_t *container,
		       const struct container_order *order, struct error *err)
{
	struct settings settings = { parser_defaults() };
	const struct policy *policy = &settings.parser.policy;
	const struct invocation *invocation = &settings.parser.invocation;
	static struct run preview;
	struct repeat repeat;

	TRY(repeat_begin(&repeat, line, err));

	const char *const *command = repeat.line.operands;

	settings.parser.invocation.fork = fork;
	settings.parser.invocation.container = container;
	settings.parser.invocation.order = order;
	if (subcommand_take(&subcommand_run, &settings, &repeat.line, err) < 0)
		return repeat_explain(&repeat, err);
	TRY(binds_settle(&settings.parser, err));
	TRY(repeat_complete(&repeat, &settings.parser, err));
	if (order && order->has_worktree)
		go_on_in_worktree(&settings.parser.invocation);
	/* An agent goes on with its conversation, which the launch finds. */
	if (parent && !command[0] &&
	    !agent_has_started(agent_by_default(policy, invocation),
			       parent->command.items ?: command)) {
		command = parent->command.items ?: command;
		/* An image's entry point is a part of it. */
		settings.parser.invocation.entrypoint = policy->image.reference ? "" : NULL;
		repeat_inherit(&repeat, command, invocation->entrypoint);
	}
	if (policy_check(&settings.parser, err) < 0)
		return repeat_explain(&repeat, err);
	if (settings.dry_run && repeat.task)
		return 0;
	if (settings.dry_run) {
		TRY(preview_make(&preview, policy, invocation, command, err));
		preview_print(&preview);
		return 0;
	}
	if (order && order->visit)
		return visit_stopped(&preview, policy, invocation, command, err);
	if (order && order->only_creates)
		return container_create(&preview, policy, invocation, command, err);
	if (!command[0] && !policy->image.reference && !agent_by_default(policy, invocation))
		return fail(err,
			    "no command to run; write 'cordon run [OPTIONS] -- COMMAND [ARG...]'");

	json_auto_t *fact = repeat_fact(&repeat, &settings.parser);

	settings.parser.invocation.repeat = fact;
	return run_task(policy, policy, invocation, command, err);
}

int run_as_container(const char *const *words, json_t *container,
		     const struct container_order *order, struct error *err)
{
	const struct command_line line = subcommand_split(&subcommand_run, words);

	TRY(result_open(&line, err));
	return result_close(run_as_told(&line, NULL, NULL, container, order, err), err);
}

static int run_main(const char *const *words, struct error *err)
{
	return run_as_container(words, NULL, NULL, err);
}

const struct subcommand subcommand_run = {
	"run",
	"[OPTIONS] [--] [COMMAND [ARG...]]",
	"Run a command confined, in a git worktree of its own",
	options,
	run_main,
	policy_options,
	.examples = "cordon run -- make test\tone command, with no network\n"
		    "cordon run --name fix --profile claude\tan agent, on the branch cordon/fix\n"
		    "cordon run --resume fix\tthe same again, where it stopped\n"
		    "cordon run -d -p 5173 -- npm run dev\tin the background, with a port\n"
		    "cordon run --in-place --allow @github -- git pull\tin your own checkout",
};

/* The options that say what a task's files mean, and those that only hold it back. */
static strings inherited_options(const struct task_record *parent)
{
	const char *digest = parent->image_digest;
	strings words = { 0 };

	if (digest)
		APPEND(words, pool_format("--image=%s", text_after(digest, "folder:") ?: digest));
	FOR_EACH (line, parent->policy) {
		const char *key = pool_slice(*line, strcspn(*line, " "));
		const char *value = *line + strlen(key) + strlen(" = ");

		if (name_matches(
			    key,
			    "platform writable-root user mirror chdir deny network memory cpus "
			    "pids-limit disk-limit") ||
		    (text_equal(key, "hide") && file_exists(AT_FDCWD, value)))
			APPEND(words, pool_format("--%s=%s", key, value));
	}
	return words;
}

static int read_parent(const char *name, struct task_record *record, struct error *err)
{
	autoclosetask struct task task = TASK_CLOSED;
	struct state state;

	TRY(state_open(&state, err));

	int found = task_find(&state, name, &task, err);

	*record = task.record;
	state_close(&state);
	return found;
}

static int fork_main(const char *const *words, struct error *err)
{
	const struct command_line before = subcommand_split(&subcommand_fork, words);
	const char *name = before.help ? NULL : before.operands[0];
	struct task_record parent = { 0 };
	strings given = { 0 };

	if (!name) {
		TRY(subcommand_take(&subcommand_fork, &(struct settings){ parser_defaults() },
				    &before, err));
		return fail(err, "write 'cordon fork %s'; 'cordon ps --all' lists the tasks",
			    subcommand_fork.usage);
	}
	for (; words < before.operands; words++)
		if (words + 1 < before.operands || !text_equal(*words, "--"))
			APPEND(given, *words);

	int found = read_parent(name, &parent, err);
	strings all = CONCAT(inherited_options(&parent).items, given.items, before.operands + 1);
	const struct command_line line =
		subcommand_split(&subcommand_fork, all.items ?: before.operands + 1);

	TRY(result_open(&line, err));
	return result_close(found < 0 ? -1 : run_as_told(&line, name, &parent, NULL, NULL, err),
			    err);
}

const struct subcommand subcommand_fork = {
	"fork",
	"TASK [OPTIONS OF cordon run] [-- COMMAND [ARG...]]",
	"Start a task from where another stands, with its uncommitted work",
	options,
	fork_main,
	policy_options,
	.examples = "cordon fork fix --name other -- ./agent.sh\tanother way from the same place",
};
