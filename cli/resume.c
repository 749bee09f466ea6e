/* cordon resume: ends a drain, once the walls hold again. */
#include "base/say.h"
#include "base/text.h"
#include "cli/commands.h"
#include "policy/layers.h"
#include "task/audit/audit.h"
#include "task/probing/drain.h"
#include "task/run.h"

struct settings {
	struct policy_parser parser;
	bool force;
};

static const struct option options[] = {
	{ "force", NULL, "resume even if a wall is still open", option_set_switch,
	  offsetof(struct settings, force) },
	{ 0 },
};

/* Whether the flags say anything that the layers alone do not. */
static bool is_given(const struct policy_parser *parser)
{
	struct policy_parser layers = parser_defaults();

	return parser->invocation.policy_file || layers_read_own(&layers, IGNORED) < 0 ||
	       layers_read_repositorys(&layers, IGNORED) < 0 ||
	       !text_equal(policy_revision(&layers.policy), policy_revision(&parser->policy));
}

/* In the folder of the run that failed, and under its policy unless the user gave another. */
static int choose_policy(struct policy_parser *parser, const json_t *drain, struct error *err)
{
	const char *directory = json_get_bytes(drain, "directory");
	strings lines = json_get_byte_list(drain, "policy");

	if (!is_given(parser)) {
		*parser = parser_defaults();
		if (policy_restore(parser, lines, err) < 0)
			return fail_within(err, "the policy that failed cannot be used again");
	}
	parser->policy.in_place |= texts_contain(lines.items, lines.count, "in-place = true");
	/* If that folder is gone, the current one will do. */
	if (directory)
		caller_move(directory);
	parser->invocation.name = parser->invocation.from = NULL;
	return policy_check(parser, err);
}

static int log_attempt(const struct state *state, const json_t *drain, const char *result,
		       const struct policy *policy, const struct findings *findings,
		       struct error *err)
{
	return audit(state, "resume", json_get_text(drain, "run_id"),
		     json_pack("{ss sI so* ss ss so*}", "user", caller()->name, "uid",
			       (json_int_t)caller()->id.uid, "sudo_user",
			       getenv("SUDO_USER") ? json_text(getenv("SUDO_USER")) : NULL,
			       "result", result, "policy_rev", policy_revision(policy), "verdicts",
			       findings ? findings_verdicts(findings) : NULL),
		     err);
}

static int resume_main(const char *const *words, struct error *err)
{
	struct settings settings = { parser_defaults() };
	struct findings findings;
	struct state state;

	TRY(subcommand_parse(&subcommand_resume, &settings, words, &words, err));

	const char *task = words[0] ?: settings.parser.invocation.resume;

	if (task)
		return fail(
			err,
			"'cordon resume' ends a drain, and takes no task; to go on with one, write "
			"'cordon run --resume %.200s'",
			text_shell_word(task));
	TRY(state_open(&state, err));

	json_auto_t *drain = drain_record(&state);

	if (!drain) {
		say("the queue is not drained; 'cordon run --resume TASK' goes on with a task");
		return 0;
	}

	bool probed = choose_policy(&settings.parser, drain, err) == 0 &&
		      run_rehearse(&settings.parser.policy, &settings.parser.invocation, &state,
				   &findings, err) == 0;
	bool holding = probed && !findings_block(&findings);

	if (!probed && (!settings.force || err->status > STATUS_SIGNAL_BASE))
		return fail_advising(err,
				     "give 'cordon resume' a policy to probe under, or --force");
	if (probed)
		findings_complain(&findings);
	else
		complain_of(err);
	/* The log first: a drain must not end without a trace. */
	TRY(log_attempt(&state, drain,
			holding		 ? "resumed"
			: settings.force ? "forced"
					 : "refused",
			&settings.parser.policy, probed ? &findings : NULL, err));
	if (!holding && !settings.force)
		return fail_status(
			err, STATUS_WALL_OPEN,
			"still drained: mend the wall, or give 'cordon resume' the mended "
			"policy as flags or --policy FILE, even if that is a file which a run "
			"reads by itself; --force resumes regardless");
	TRY(drain_end(&state, err));
	say(holding ? "resumed: every wall holds" : "resumed by force");
	return 0;
}

const struct subcommand subcommand_resume = {
	"resume",
	"[--force] [OPTIONS OF cordon run]",
	"Probe again after a wall has failed, and let tasks start",
	options,
	resume_main,
	policy_options,
};
