/* A run from start to end: launch, supervision, saving the work, and the records of it all. */
#include "task/run.h"

#include "base/say.h"
#include "base/text.h"
#include "task/advice/advice.h"
#include "task/audit/audit.h"
#include "task/containers/container_event.h"
#include "task/result.h"
#include "task/summary.h"
#include "task/work/leak_notes.h"
#include "task/work/work.h"

#include <unistd.h>

#define DEFAULT_TIMEOUT HOURS(4)
/* How long the reaper lets a supervisor take over the checkout and the walls. */
#define SETUP_ALLOWANCE HOURS(1)

/* Static for its size. */
static struct run the_run;

void run_begin(struct run *run, enum run_purpose purpose, const struct policy *policy,
	       const struct invocation *invocation, const char *const *command)
{
	/* A set-up is a fork of the run that it is for. */
	if (run->id)
		memset(run, 0, sizeof *run);
	run->purpose = purpose;
	run->policy = run->declared = *policy;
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

const char *run_name(const struct run *run)
{
	if (container_exists(run))
		return run->invocation.order->name;
	return run->invocation.name ? run->invocation.name : run->id;
}

struct task_record run_first_note(const struct run *run, json_t **labels)
{
	const struct invocation *invocation = &run->invocation;
	const struct image *image = &run->image;
	bool has_grace = invocation->stop_grace != GRACE_DEFAULT;
	struct task_record note = {
		.run_id = run->id,
		.created = pool_copy(clock_stamp(clock_calendar()).text),
		.realm = process_realm(),
		.deadline = clock_now() + SETUP_ALLOWANCE,
		.workspace = workspace_top(run->workspace),
		.no_workspace = !workspace_top(run->workspace),
		/* A resumed task has one already, with work in it. */
		.home = run->task.record.home,
		.labels = invocation->labels.count ? json_pairs(invocation->labels) : NULL,
		.repeat = invocation->repeat ?: run->task.record.repeat,
		.container = invocation->container,
		.remove = invocation->remove,
		.keep = invocation->keep,
		.image = image->root ? run->policy.image.reference : NULL,
		.image_digest = image->root ? image->digest : NULL,
		.writable_root = run->policy.image.writable,
		.stop_signal = image->stop_signal,
		.stop_grace = has_grace ? invocation->stop_grace : 0,
		.has = has_grace ? HAS_STOP_GRACE : 0,
	};

	strings_extend(&note.command, run->command);
	container_amend(run, &note);
	*labels = note.labels;
	return note;
}

int run_open_journal(struct run *run, struct error *err)
{
	json_auto_t *labels = NULL;
	struct task_record note = run_first_note(run, &labels);

	TRY(process_identify(getpid(), &note.supervisor, err));
	leak_notes_begin(&run->task, secrets_to_seek(run), &note);
	return run->kind->begin_journal ? run->kind->begin_journal(run, note, err)
					: task_begin(&run->task, &note, err);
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

int run_log_start(struct run *run, struct error *err)
{
	strings names = { 0 };

	FOR_EACH (variable, run->declared.variables)
		APPEND(names, pool_slice(*variable, strcspn(*variable, "=")));
	return audit(&run->state, "start", run->id,
		     json_pack("{ss so so ss so so so ss*}", "task", run->task.name, "command",
			       json_texts(run->command), "workspace",
			       json_text(workspace_top(run->workspace)), "policy_rev",
			       policy_revision(&run->declared), "policy",
			       json_texts(policy_describe(&run->declared).items), "variables",
			       json_texts(names.items), "limits", run_limits(run), "snapshot",
			       run->worktree.underlay.snapshot),
		     err);
}

void run_log_failure(const struct run *run, const struct error *cause)
{
	if (run->purpose != RUN_TASK || !run->has_task || cause->status == STATUS_WALL_OPEN)
		return;
	audit(&run->state, "launch_failed", run->id,
	      json_pack("{ss ss so}", "task", run->task.name, "step",
			cause->step[0] ? cause->step : "plan", "error", json_text(cause->text)),
	      IGNORED);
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

static int save_work(struct run *run, struct error *err)
{
	sought_list sought = secrets_to_seek(run);

	if (run->kind->seek_secrets)
		run->kind->seek_secrets(sought, workspace_top(run->workspace),
					clock_calendar() - (clock_now() - run->began));
	FOR_EACH (place, run->workspace.guarded)
		if ((*place)->git && run->kind->seek_secrets)
			run->kind->seek_secrets(sought, (*place)->top,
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
	container_plan_restart(run, &note);
	if (task_note(&run->task, &note, err) < 0)
		complain_of(err);
	if (audit(&run->state, "exit", run->id, fields, err) < 0)
		complain_of(err);
	container_event_of_end(&run->task);
	if (run->was_stopped)
		container_event(&run->task, "stop", NULL);

	/*
	 * Not its folder too: freeing a block can cost a millisecond, which the reaper can spare.
	 */
	witnesses_clear_folder(run->task.folder, CANARY_FOLDER);
	advice_for_run(run, ending);

	int result = (run->kind->conclude ?: save_work)(run, err);

	left_out_tell(&run->left_out);
	summary_of_egress(&run->egress);
	refusals_end(&run->egress.log.refusals);
	brokerage_tell(&run->secrets.brokerage, ending.status && ending.cause == CAUSE_EXITED &&
							egress_traffic(&run->egress).sent);
	cover_watch_reap(&run->covers);
	/* Here already, as the interrupt can end this process. */
	result = result_close(result < 0 ? -1 : ending.status, err);
	terminal_pass_on_interrupt(&run->terminal, result < 0 ? STATUS_FAILED : result);
	return result;
}

int run_task(const struct policy *policy, const struct policy *declared,
	     const struct invocation *invocation, const char *const *command, struct error *err)
{
	struct run *run = &the_run;

	run_begin(run, RUN_TASK, policy, invocation, command);
	run->declared = *declared;
	if (invocation->detach) {
		int status = detach_fork(&run->detachment, invocation->interactive, err);

		if (!run->detachment.on)
			return status;
	} else if (invocation->order && invocation->order->outlives_client) {
		int status = detach_fork_behind(&run->detachment, err);

		if (run->detachment.starter < 0)
			return status;
	}
	TRY(launch(run, err));
	return wind_up(run, supervise(run), err);
}

const struct task *run_supervised(void)
{
	return the_run.has_task ? &the_run.task : NULL;
}

int run_rehearse(const struct policy *policy, const struct invocation *invocation,
		 const struct state *state, struct findings *findings, struct error *err)
{
	static const char *const no_command[] = { NULL };
	struct run *run = &the_run;

	run_begin(run, RUN_REHEARSAL, policy, invocation, no_command);
	run->state = *state;
	/* They are no wall, and a task that is still running may have them. */
	run->policy.network.published.count = 0;
	run->invocation.terminal = TRISTATE_UNSET;

	int result = launch(run, err);

	*findings = run->findings;
	return result;
}
