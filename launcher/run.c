/* cordon run: policy, task, launch, supervision, and the work brought home. */
#include "launcher/run.h"

#include "core/audit.h"
#include "core/cleanup.h"
#include "core/clock.h"
#include "core/files.h"
#include "core/say.h"
#include "core/signals.h"
#include "launcher/subcommand.h"
#include "launcher/summary.h"
#include "launcher/work.h"
#include "probes/drain.h"

#define DEFAULT_TIMEOUT HOURS(4)
/* How long the reaper lets a supervisor take over the checkout and the walls. */
#define SETUP_ALLOWANCE HOURS(1)

enum { RUN_ID_DIGITS = 16 };

static int read_policy(struct run *run, const char *const *words, struct error *err)
{
	run->policy = policy_defaults();
	TRY(subcommand_parse(&subcommand_run, &run->policy, words, &run->command, err));
	TRY(policy_check(&run->policy, err));
	if (!run->command[0])
		return fail(err,
			    "no command to run; write 'cordon run [OPTIONS] -- COMMAND [ARG...]'");
	say_quietly(run->policy.quiet);
	run->timeout = run->policy.timeout;
	if (run->timeout == TIMEOUT_DEFAULT)
		run->timeout = isatty(STDIN_FILENO) ? TIMEOUT_NONE : DEFAULT_TIMEOUT;
	return 0;
}

static const char *task_name(const struct run *run)
{
	return run->policy.name ? run->policy.name : run->id;
}

static int find_workspace(struct run *run, struct error *err)
{
	if (!caller()->directory)
		return fail(err, "the current folder is gone; change to one that exists");
	if (run->policy.in_place) {
		run->workspace.in_place = &run->in_place;
		return in_place_find(&run->in_place, err);
	}
	run->workspace.worktree = &run->worktree;
	run->worktree.run_id = run->id;
	run->worktree.branch = pool_format("cordon/%s", task_name(run));
	run->worktree.named = run->policy.name != NULL;
	return worktree_survey(&run->worktree, run->policy.from, err);
}

/* Before anything else is made, so that the reaper can undo whatever follows. */
static int open_journal(struct run *run, struct error *err)
{
	struct process_id self;

	TRY(process_identify(getpid(), &self, err));
	return task_note(&run->task,
			 json_pack("{ss ss ss so sI so so sb so*}", "run_id", run->id, "created",
				   clock_stamp(clock_calendar()).text, "realm", process_realm(),
				   "supervisor", task_process_fact(self), "deadline",
				   (json_int_t)clock_now() + SETUP_ALLOWANCE, "command",
				   json_texts(run->command), "workspace",
				   json_text(workspace_top(run->workspace)), "remove",
				   run->policy.remove, "worktree",
				   run->workspace.worktree ? worktree_fact(&run->worktree) : NULL),
			 err);
}

static int set_up(struct run *run, struct error *err)
{
	run->worktree.folder = run->task.path;
	run->egress.state = &run->state;
	run->egress.run_id = run->id;
	STEP("journal", open_journal(run, err));
	if (run->workspace.worktree)
		TRY(work_check_out(&run->worktree, &run->state, run->policy.hidden, err));
	return launch(run, err);
}

/* Leaves nothing of a run whose command never started, but a line in the log. */
static int take_back(struct run *run, const struct error *cause)
{
	struct error err;

	sandbox_kill(&run->sandbox);
	close_fd(&run->egress.events);
	egress_stop(&run->egress);
	if (cause->status != STATUS_WALL_OPEN)
		audit(&run->state, "launch_failed", run->id,
		      json_pack("{ss ss so}", "task", run->task.name, "step",
				cause->step[0] ? cause->step : "plan", "error",
				json_text(cause->text)),
		      &err);
	if (work_discard(&run->task, &err) < 0)
		complain_of(&err);
	return -1;
}

static int wind_up(struct run *run, struct ending ending, struct error *err)
{
	json_auto_t *facts = json_pack("{si ss}", "status", ending.status, "cause", ending.cause);
	json_t *fields = json_pack("{ss}", "task", run->task.name);

	json_object_update(fields, facts);
	json_object_set_new(facts, "ended", json_string(clock_stamp(clock_calendar()).text));
	if (task_note(&run->task, json_incref(facts), err) < 0)
		complain_of(err);
	if (audit(&run->state, "exit", run->id, fields, err) < 0)
		complain_of(err);

	int result = work_conclude(&run->task, err);

	summary_of_refusals(&run->egress);
	return result < 0 ? -1 : ending.status;
}

static int run_main(const char *const *words, struct error *err)
{
	/* Static for its size, and so that each page of the buffers is untouched until it is
	 * needed. */
	static struct run run;

	run.sandbox = SANDBOX_NONE;
	run.egress.events = run.egress.questions = -1;
	run.id = pool_format("run-%s", random_hex(RUN_ID_DIGITS));
	TRY(read_policy(&run, words, err));
	TRY(find_workspace(&run, err));
	TRY(state_open(&run.state, err));
	TRY(drain_check(&run.state, err));
	TRY(signals_watch(err));
	TRY(task_create(&run.state, task_name(&run), &run.task, err));
	if (set_up(&run, err) < 0)
		return take_back(&run, err);
	return wind_up(&run, supervise(&run), err);
}

const struct subcommand subcommand_run = {
	"run",
	"[OPTIONS] [--] COMMAND [ARG...]",
	"Run a command confined, in a git worktree of its own",
	policy_options,
	run_main,
};
