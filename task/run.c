/* cordon run: policy, task, launch, supervision, and the work brought home. */
#include "task/run.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/text.h"
#include "common/process_id.h"
#include "common/remove.h"
#include "common/writable.h"
#include "policy/parser.h"
#include "policy/plan/image_root.h"
#include "store/objects/view.h"
#include "task/audit/audit.h"
#include "task/control.h"
#include "task/limits/ulimits.h"
#include "task/preview.h"
#include "task/probing/drain.h"
#include "task/result.h"
#include "task/subcommand.h"
#include "task/summary.h"
#include "task/work/checkout.h"
#include "task/work/in_place.h"
#include "task/work/leak_notes.h"
#include "task/work/reopen.h"
#include "task/work/revive.h"
#include "task/work/work.h"

#define DEFAULT_TIMEOUT HOURS(4)
/* How long the reaper lets a supervisor take over the checkout and the walls. */
#define SETUP_ALLOWANCE HOURS(1)

/* Static for its size. */
static struct run the_run;

void run_begin(struct run *run, const struct policy *policy, const struct policy *declared,
	       const struct invocation *invocation, const char *const *command)
{
	run->policy = *policy;
	run->declared = *declared;
	run->invocation = *invocation;
	run->command = command;
	run->id = new_run_id();
	run->timeout = policy->timeout != TIMEOUT_DEFAULT	     ? policy->timeout
		       : isatty(STDIN_FILENO) && !invocation->detach ? TIMEOUT_NONE
								     : DEFAULT_TIMEOUT;
	run->sandbox = SANDBOX_NONE;
	run->covers = COVER_WATCH_NONE;
	run->egress = EGRESS_NONE;
	run->secrets.brokerage = BROKERAGE_NONE;
	run->terminal = TERMINAL_NONE;
	run->detachment = DETACHMENT_NONE;
	run->start_channel = run->control = -1;
}

static const char *task_name(const struct run *run)
{
	return run->invocation.name ? run->invocation.name : run->id;
}

int run_find_workspace(struct run *run, struct error *err)
{
	if (!caller()->directory)
		return fail(err, "the current folder is gone; change to one that exists");
	FOR_EACH (grant, run->policy.grants)
		if (grant->writable)
			writable_assume(grant->source);
	if (run->policy.no_workspace)
		return 0;
	if (run->policy.in_place) {
		run->workspace.in_place = &run->in_place;
		TRY(in_place_find(&run->in_place, err));
		writable_assume(run->in_place.top);
		return 0;
	}
	run->workspace.worktree = &run->worktree;
	if (run->invocation.resume)
		return 0;
	run->worktree.run_id = run->id;
	run->worktree.branch = pool_format("cordon/%s", task_name(run));
	run->worktree.named = run->invocation.name != NULL;
	return checkout_survey(&run->worktree, &run->policy, run->invocation.from, err);
}

int run_find_root(struct run *run, struct error *err)
{
	if (!run->policy.image.reference)
		return 0;
	TRY(image_root_obtain(&run->policy, &run->invocation, &run->state, run->workspace,
			      run->is_preview, &run->image, err));
	run->command = image_root_command(run->invocation.entrypoint, &run->image, run->command);
	return 0;
}

static int take_task(struct run *run, struct error *err)
{
	if (!run->invocation.resume)
		return task_create(&run->state, task_name(run), &run->task, err);
	TRY(reopen_claim(&run->state, run->invocation.resume, &run->task, &run->worktree, err));
	if (run->task.record.slim)
		TRY(revive(&run->task, &run->policy, &run->worktree, err));
	run->is_resumed = true;
	if (remove_tree(run->task.folder, CANARY_FOLDER) < 0 ||
	    remove_tree(run->task.folder, CONTROL_SOCKET) < 0)
		return fail_errno(err, "cannot prepare %s", run->task.path);
	work_tidy(&run->task);
	return 0;
}

static json_t *label_facts(strings labels)
{
	json_t *facts = labels.count ? json_object() : NULL;

	FOR_EACH (label, labels) {
		size_t length = strcspn(*label, "=");
		json_auto_t *key = json_text(pool_slice(*label, length));

		json_object_set_new(facts, json_string_value(key),
				    json_text(*label + length + ((*label)[length] == '=')));
	}
	return facts;
}

/* Before anything else is made, so that the reaper can undo whatever follows. */
static int open_journal(struct run *run, struct error *err)
{
	const struct invocation *invocation = &run->invocation;
	const struct in_place *place = run->workspace.in_place;
	const struct image *image = &run->image;
	bool has_grace = invocation->stop_grace != GRACE_DEFAULT;
	json_auto_t *worktree = run->workspace.worktree ? worktree_fact(&run->worktree) : NULL;
	json_auto_t *protection = place ? protection_fact(place->protection) : NULL;
	json_auto_t *git = place && place->git ? worktree_fact(place->git) : NULL;
	json_auto_t *labels = label_facts(invocation->labels);
	struct task_record note = {
		.run_id = run->id,
		.created = pool_copy(clock_stamp(clock_calendar()).text),
		.realm = process_realm(),
		.deadline = clock_now() + SETUP_ALLOWANCE,
		.workspace = workspace_top(run->workspace),
		.no_workspace = !workspace_top(run->workspace),
		.worktree = worktree,
		.in_place = { .protection = protection, .git = git },
		/* A resumed task has one already, with work in it. */
		.home = run->task.record.home,
		.labels = labels,
		.remove = invocation->remove,
		.keep = invocation->keep,
		.image = image->root ? run->policy.image.reference : NULL,
		.image_digest = image->root ? image->digest : NULL,
		.writable_root = run->policy.image.writable,
		.stop_signal = image->stop_signal,
		.stop_grace = has_grace ? invocation->stop_grace : 0,
		.has = has_grace ? HAS_STOP_GRACE : 0,
	};

	TRY(process_identify(getpid(), &note.supervisor, err));
	strings_extend(&note.command, run->command);
	leak_notes_begin(&run->task, secrets_to_seek(run), &note);
	return task_begin(&run->task, &note, err);
}

json_t *run_limits(const struct run *run)
{
	json_t *limits =
		json_pack("{so}", "timeout_ms",
			  run->timeout == TIMEOUT_NONE ? json_null() : json_integer(run->timeout));

	if (run->policy.idle_timeout)
		json_object_set_new(limits, "idle_timeout_ms",
				    json_integer(run->policy.idle_timeout));
	limits_describe(&run->policy.limits, limits);
	return limits;
}

static int log_start(const struct run *run, struct error *err)
{
	strings names = { 0 };

	FOR_EACH (variable, run->declared.variables)
		APPEND(names, pool_slice(*variable, strcspn(*variable, "=")));
	return audit(&run->state, "start", run->id,
		     json_pack("{ss so so ss so so so}", "task", run->task.name, "command",
			       json_texts(run->command), "workspace",
			       json_text(workspace_top(run->workspace)), "policy_rev",
			       policy_revision(&run->declared), "policy",
			       json_texts(policy_describe(&run->declared).items), "variables",
			       json_texts(names.items), "limits", run_limits(run)),
		     err);
}

static int set_up(struct run *run, struct findings *findings, struct error *err)
{
	/* First, so that it loads its libraries and makes its keys meanwhile. */
	STEP("broker",
	     brokerage_start(&run->secrets.brokerage, &run->policy, run->secrets.values, err));
	if (run->workspace.in_place)
		STEP("worktree", work_in_place_survey(&run->in_place, &run->policy, &run->state,
						      run->id, task_name(run), err));
	worktree_assign(run->workspace.worktree ? &run->worktree : run->in_place.git,
			run->task.path);
	if (run->is_resumed)
		STEP("objects",
		     view_reopen(&run->state, &run->worktree, run->policy.workspace.all_objects,
				 task_work(&run->task) == WORK_SAVED, err));
	run->egress.log = (struct egress_log){ &run->state, run->id, run->task.name };
	run->secrets.brokerage.log = &run->egress.log;
	STEP("journal", open_journal(run, err));
	STEP("limits", limits_prepare(&run->limits, &run->policy.limits, &run->task, err));
	STEP("limits", ulimits_make_room(&run->policy.process, err));
	STEP("namespaces", sandbox_prepare(&run->sandbox, err));
	STEP("publish", egress_prepare(&run->egress, &run->policy.network, err));
	if (run->is_resumed)
		STEP("worktree", worktree_pin(&run->worktree, err));
	else if (run->workspace.worktree)
		TRY(checkout_worktree(&run->worktree, &run->policy,
				      run->invocation.quiet || run->invocation.from, &run->state,
				      err));
	else if (run->workspace.in_place)
		STEP("worktree", work_in_place_begin(&run->in_place, &run->task, err));
	STEP("worktree",
	     checkout_hooks(run->workspace.worktree ? &run->worktree : run->in_place.git,
			    &run->policy, &run->state, err));
	return launch_probe(run, findings, err);
}

static int start(struct run *run, struct error *err)
{
	struct findings findings;

	TRY(set_up(run, &findings, err));
	return launch_command(run, &findings, err);
}

/* Leaves nothing of a run whose command never started, and an earlier run's work as it was. */
static void take_back(struct run *run)
{
	struct error err;

	cover_watch_end(&run->covers);
	sandbox_kill(&run->sandbox);
	cover_watch_reap(&run->covers);
	terminal_release(&run->terminal);
	close_fd(&run->egress.events);
	egress_stop(&run->egress);
	secrets_withdraw(run);
	control_close(&run->task, &run->control);
	work_tidy(&run->task);
	if ((run->is_resumed ? reopen_undo(&run->task, &run->worktree, &err)
			     : work_discard(&run->task, &err)) < 0)
		complain_of(&err);
}

static int give_up(struct run *run, const struct error *cause)
{
	struct error ignored;

	if (cause->status != STATUS_WALL_OPEN)
		audit(&run->state, "launch_failed", run->id,
		      json_pack("{ss ss so}", "task", run->task.name, "step",
				cause->step[0] ? cause->step : "plan", "error",
				json_text(cause->text)),
		      &ignored);
	take_back(run);
	return -1;
}

static json_t *account(const struct run *run, struct ending *ending)
{
	struct traffic traffic = egress_traffic(&run->egress);
	json_t *usage = json_pack("{sI sI sI}", "wall_ms", (json_int_t)(clock_now() - run->began),
				  "bytes_sent", (json_int_t)traffic.sent, "bytes_received",
				  (json_int_t)traffic.received);

	if (limits_account(&run->limits, &run->sandbox.usage, ending->status, usage) &&
	    ending->cause == CAUSE_EXITED)
		ending->cause = CAUSE_OUT_OF_MEMORY;
	return usage;
}

static int bring_work_home(struct run *run, struct error *err)
{
	sought_list sought = secrets_to_seek(run);

	if (run->workspace.in_place)
		leaks_in_files(sought, workspace_top(run->workspace),
			       clock_calendar() - (clock_now() - run->began));

	int result = work_conclude(&run->task, sought, err);

	secrets_log_finds(run, sought);
	return result;
}

static int wind_up(struct run *run, struct ending ending, struct error *err)
{
	json_auto_t *usage = account(run, &ending);
	struct task_record note = {
		.status = ending.status, .cause = ending.cause, .usage = usage, .has = HAS_STATUS
	};
	json_t *fields = task_note_for_log(&run->task, &note);

	json_object_set_new(fields, "dropped_packets",
			    json_integer((json_int_t)run->egress.dropped));
	note.ended = pool_copy(clock_stamp(clock_calendar()).text);
	if (task_note(&run->task, &note, err) < 0)
		complain_of(err);
	if (audit(&run->state, "exit", run->id, fields, err) < 0)
		complain_of(err);

	/*
	 * Not its folder too: freeing a block can cost a millisecond, which the reaper can spare.
	 */
	witnesses_clear_folder(run->task.folder, CANARY_FOLDER);

	int result = bring_work_home(run, err);

	summary_of_egress(&run->egress);
	if (run->secrets.brokerage.refusals.count)
		say("the broker refused %s", text_join(run->secrets.brokerage.refusals, ", "));
	cover_watch_reap(&run->covers);
	/* Here already, as the interrupt can end this process. */
	result = result_close(result < 0 ? -1 : ending.status, err);
	terminal_pass_on_interrupt(&run->terminal, result < 0 ? STATUS_FAILED : result);
	return result;
}

/* Early, to spare a pull and a checkout. */
static int check_name_file(const char *path, struct error *err)
{
	if (path && faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		return fail(err, "--cidfile: %s exists; remove it, unless its task still runs",
			    path);
	return 0;
}

int run_task(const struct policy *policy, const struct policy *declared,
	     const struct invocation *invocation, const char *const *command, struct error *err)
{
	struct run *run = &the_run;

	run_begin(run, policy, declared, invocation, command);
	if (invocation->detach) {
		int status = detach_fork(&run->detachment, invocation->interactive, err);

		if (!run->detachment.on)
			return status;
	}
	TRY(result_follow(run, err));
	TRY(secrets_fetch(run, false, err));
	TRY(run_find_workspace(run, err));
	TRY(state_open(&run->state, err));
	TRY(drain_check(&run->state, err));
	TRY(check_name_file(invocation->name_file, err));
	TRY(run_find_root(run, err));
	if (!run->command[0])
		return fail(err, "%s names no command of its own; write one after the options",
			    policy->image.reference);
	TRY(signals_watch(err));
	TRY(take_task(run, err));
	if (log_start(run, err) < 0)
		error_name_step(err, "audit");
	else if (start(run, err) == 0)
		return wind_up(run, supervise(run), err);
	return give_up(run, err);
}

int run_rehearse(const struct policy *policy, const struct invocation *invocation,
		 const struct state *state, struct findings *findings, struct error *err)
{
	static const char *const no_command[] = { NULL };
	struct run *run = &the_run;

	run_begin(run, policy, policy, invocation, no_command);
	run->state = *state;
	/* They are no wall, and a task that is still running may have them. */
	run->policy.network.published.count = 0;
	run->invocation.terminal = TRISTATE_UNSET;
	TRY(secrets_fetch(run, true, err));
	TRY(run_find_workspace(run, err));
	TRY(run_find_root(run, err));
	TRY(signals_watch(err));
	TRY(task_create(&run->state, task_name(run), &run->task, err));

	int result = set_up(run, findings, err);

	take_back(run);
	return result;
}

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
		TRY(preview_make(&the_run, policy, invocation, command, err));
		preview_print(&the_run);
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
