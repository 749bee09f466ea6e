#include "reaper/reaper.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/say.h"
#include "base/text.h"
#include "common/remove.h"
#include "common/trash.h"
#include "reaper/retention.h"
#include "store/objects/repo_store.h"
#include "task/audit/reader.h"
#include "task/containers/container_event.h"
#include "task/idleness.h"
#include "task/index.h"
#include "task/secrets/revocation.h"
#include "task/snapshots/collect.h"
#include "task/stopping.h"
#include "task/work/work.h"

#include <signal.h>
#include <sys/stat.h>

/* For a process that is emptying the trash, so that a pass ends with it empty. */
#define TRASH_WAIT MINUTES(1)

struct progress_of_pass {
	const struct state *state;
	const struct pass *pass;
	stopping_list stopped;
	process_list processes; /* once they are needed */
	strings to_delete;
	strings to_save;
	strings to_retry;
	strings sources; /* git directories in which to look for empty refs */
	size_t troubles;
	size_t unrevoked; /* of those */
	bool has_empty_refs;
};

static enum task_verdict judge(const struct task *task)
{
	struct task_signs signs = task_signs(task);

	return judge_task(&signs);
}

/* A log that cannot be written must not keep a stale task alive, or its work from being saved. */
static void report(const struct task *task, enum task_verdict verdict)
{
	struct error err;

	say("reaped %s: %s", task->name, task_verdicts[verdict].told);
	if (audit(task->state, "reap", task->record.run_id,
		  json_pack("{so ss}", "task", json_text(task->name), "reason",
			    task_verdicts[verdict].reason),
		  &err) < 0)
		complain_of(&err);
}

static int rescue(struct task *task, enum task_verdict verdict, struct error *err)
{
	bool timed_out = verdict == TASK_OVERDUE || verdict == TASK_IDLE;

	if (task_is_of_this_realm(task))
		TRY(process_kill(task->record.init, err));
	report(task, verdict);
	if (!task->record.ended) {
		task_note(
			task,
			NOTE(.ended = clock_stamp(clock_calendar()).text,
			     .cause = task_verdicts[verdict].cause,
			     .status = timed_out ? STATUS_TIMED_OUT : STATUS_SIGNAL_BASE + SIGKILL),
			err);
		container_event_of_end(task);
	}
	return work_conclude(task, (sought_list){ 0 }, err);
}

/* With data beside the journal, the journal was lost later, and there may be work. */
static int check_half_made(const struct task *task, struct error *err)
{
	strings contents = { 0 };

	if (list_folder(task->folder, ".", &contents) < 0)
		return fail_errno(err, "cannot list %s", task->path);
	FOR_EACH (name, contents)
		if (!text_equal(*name, TASK_JOURNAL) && !tree_is_hollow(task->folder, *name))
			return fail(err,
				    "%s has no readable journal; take what you need and delete it",
				    task->path);
	return 0;
}

static int carry_out(struct task *task, enum task_verdict *verdict, bool dry, struct error *err)
{
	if (*verdict == TASK_EXPIRED)
		TRY(retention_age(task, dry, verdict, err));
	if (dry || !*verdict)
		return 0;
	if (*verdict == TASK_UNSAVED)
		return work_conclude(task, (sought_list){ 0 }, err);
	if (*verdict == TASK_HALF_MADE)
		TRY(task_delete(task, err));
	else if (*verdict != TASK_EXPIRED && *verdict != TASK_AGED)
		return rescue(task, *verdict, err);
	report(task, *verdict);
	return 0;
}

/* `verdict` comes in as the one that the task was stopped for, if it was. */
static int tend(struct task *task, bool dry, enum task_verdict *verdict, struct error *err)
{
	enum task_verdict stopped_for = *verdict;
	int claimed = dry ? 1 : judge(task) == TASK_HEALTHY ? 0 : task_claim(task, err);

	*verdict = TASK_HEALTHY;
	if (claimed <= 0)
		return claimed;
	/* Again, now that nobody else can change it. */
	*verdict = judge(task);
	if (*verdict == TASK_ORPHANED)
		*verdict = stopping_recall(task, stopped_for ? stopped_for : TASK_ORPHANED);
	else if (dry && stopped_for)
		*verdict = stopped_for;
	if (*verdict == TASK_HALF_MADE)
		TRY(check_half_made(task, err));
	return carry_out(task, verdict, dry, err);
}

int reaper_tend(const struct state *state, const char *name, struct error *err)
{
	autoclosetask struct task task = TASK_CLOSED;
	enum task_verdict verdict = TASK_HEALTHY;

	if (task_open(state, name, &task, err) < 0)
		return err->code == ENOENT ? 0 : -1;
	return tend(&task, false, &verdict, err);
}

/* `trouble` is NULL if all went well. */
static void account_for(struct progress_of_pass *progress, const char *name,
			const struct task_record *record, enum task_verdict verdict,
			const struct error *trouble)
{
	const char *action = trouble ? "keep" : task_verdicts[verdict].action;

	if (trouble) {
		progress->troubles++;
		complain_of(trouble);
	}
	if (progress->pass->deeds && (trouble || verdict))
		json_array_append_new(progress->pass->deeds,
				      json_pack("{so ss? ss ss ss? so}", "name", json_text(name),
						"run_id", record->run_id, "reason",
						verdict ? task_verdicts[verdict].reason : "damaged",
						"action", action, "branch", record->ref, "error",
						json_text(trouble ? trouble->text : NULL)));
}

static void tend_in_pass(struct progress_of_pass *progress, const char *name)
{
	autoclosetask struct task task = TASK_CLOSED;
	enum task_verdict verdict = TASK_HEALTHY;
	struct error err;

	if (task_open(progress->state, name, &task, &err) < 0) {
		if (err.code != ENOENT)
			account_for(progress, name, NOTE(0), verdict, &err);
		return;
	}
	FOR_EACH (stop, progress->stopped)
		if (text_equal(stop->name, name) && stop->deadline == task.record.deadline)
			verdict = stop->verdict;

	int result = tend(&task, progress->pass->dry, &verdict, &err);

	account_for(progress, name, &task.record, verdict, result < 0 ? &err : NULL);
}

/* Why its processes have to be stopped; TASK_HEALTHY if they need not, or there are none. */
static enum task_verdict find_cause_to_stop(const struct task *task, enum task_verdict verdict,
					    process_list *all, bool dry)
{
	if (task_is_finished(task) || !task_is_of_this_realm(task))
		return TASK_HEALTHY;
	/* They end with the supervisor, unless their init is stopped. */
	if (verdict == TASK_ORPHANED)
		return process_state(task->record.init) == 'T' ? verdict : TASK_HEALTHY;
	if (!verdict)
		verdict = stopping_recall(task, TASK_HEALTHY);
	if (!verdict && idleness_is_unattended(task, all, dry))
		verdict = TASK_IDLE;
	/* With the supervisor gone, the lock is that of another reaper. */
	return verdict && process_state(task->record.supervisor) ? verdict : TASK_HEALTHY;
}

static void examine(struct progress_of_pass *progress, const char *name)
{
	autoclosetask struct task task = TASK_CLOSED;
	bool dry = progress->pass->dry;

	/* One that cannot be opened is reported when its turn comes. */
	if (task_open(progress->state, name, &task, IGNORED) < 0) {
		APPEND(progress->to_save, name);
		return;
	}

	enum task_verdict verdict = judge(&task);
	enum task_verdict cause = find_cause_to_stop(&task, verdict, &progress->processes, dry);

	if (verdict)
		mending_add_sources(&task, &progress->sources);
	if (cause && !dry && !progress->processes.count)
		progress->processes = process_list_all();
	if (cause)
		APPEND(progress->stopped,
		       dry ? (struct stopping){ name, cause, .deadline = task.record.deadline }
			   : stopping_begin(&task, cause, progress->processes));
	if (verdict == TASK_HALF_MADE || verdict == TASK_EXPIRED)
		APPEND(progress->to_delete, name);
	else if (verdict == TASK_UNSAVED)
		APPEND(progress->to_retry, name);
	else if (verdict || cause)
		APPEND(progress->to_save, name);
}

static void finish_stopping(struct progress_of_pass *progress)
{
	struct error err;

	stopping_wait(progress->stopped);
	FOR_EACH (stop, progress->stopped) {
		if (stopping_finish(progress->state, stop, &err) == 0)
			continue;
		error_prefix(&err, "%s", stop->name);
		account_for(progress, stop->name, NOTE(0), stop->verdict, &err);
	}
}

static void tend_revocation(struct progress_of_pass *progress, const char *name)
{
	json_auto_t *facts = NULL;
	struct error err;
	struct revocation revocation;
	int claimed = revocation_claim(progress->state, name, progress->pass->dry, &revocation,
				       &facts, &err);
	bool failed = claimed < 0 || revocation_discharge(&revocation, &err) < 0;

	if (!claimed)
		return;
	if (!failed && !progress->pass->dry)
		say("revoked the secret %s", name);
	progress->unrevoked += failed;
	account_for(progress, json_peek_text(facts, "task"),
		    NOTE(.run_id = json_get_text(facts, "run_id")), TASK_UNREVOKED,
		    failed ? &err : NULL);
}

/* What a kill left of a file that was about to replace another. */
static void clear_drafts(const struct state *state)
{
	struct stat about;

	FOR_EACH (name, names_in(state->folder, "."))
		if ((text_after(*name, LAST_PASS_FILE ".") ||
		     text_after(*name, AUDIT_CHECKED ".") ||
		     text_after(*name, TASK_INDEX_FILE ".")) &&
		    fstatat(state->folder, *name, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
		    clock_calendar() - SECONDS(about.st_mtime) > MINUTES(1))
			unlinkat(state->folder, *name, 0);
}

static int record_pass(const struct progress_of_pass *progress, size_t tasks, struct error *err)
{
	clear_drafts(progress->state);
	return state_store(progress->state, LAST_PASS_FILE,
			   json_pack("{ss sI sI sb ss*}", "ts", clock_stamp(clock_calendar()).text,
				     "tasks", (json_int_t)tasks, "troubles",
				     (json_int_t)progress->troubles, "by_launch",
				     progress->pass->by_launch, "realm",
				     progress->has_empty_refs ? NULL : process_realm()),
			   err);
}

int reaper_run(const struct state *state, const struct pass *pass, struct error *err)
{
	struct progress_of_pass progress = { state, pass };
	task_entries tasks = { 0 };

	trash_bypass();
	TRY(task_index_list(state, !pass->dry, &tasks, err));
	FOR_EACH (entry, tasks)
		if (!entry->is_settled || entry->due <= clock_calendar())
			examine(&progress, entry->name);
	if (!pass->dry)
		finish_stopping(&progress);

	/* Before any saving, which can be slow. */
	FOR_EACH (name, revocation_names(state))
		tend_revocation(&progress, *name);
	/* Before any deleting, as a task whose branch is empty has the only copy of its work. */
	if (!pass->dry)
		progress.has_empty_refs = !mending_run(state, progress.sources, &progress.to_retry);
	/* Before the saving, for which a full disk then has room. */
	if (!pass->dry)
		trash_empty(state, 0, IGNORED);
	FOR_EACH (name, progress.to_delete)
		tend_in_pass(&progress, *name);
	/* What failed before may be slow to fail again. */
	strings_extend(&progress.to_save, progress.to_retry.items);
	FOR_EACH (name, progress.to_save)
		tend_in_pass(&progress, *name);
	if (!pass->dry) {
		if (progress.to_delete.count)
			TRY(task_index_list(state, true, &(task_entries){ 0 }, err));
		snapshots_expire(state);
		layers_collect(state);
		stores_collect(state);
		TRY(record_pass(&progress, tasks.count, err));
		audit_mend(state, IGNORED);
		audit_health_refresh(state);
		TRY(trash_empty(state, TRASH_WAIT, err));
	}
	if (progress.troubles > progress.unrevoked)
		return fail(err, "%zu of %zu tasks could not be reaped",
			    progress.troubles - progress.unrevoked, tasks.count);
	if (progress.has_empty_refs)
		return fail(err,
			    "empty refs remain, on which git gc and git fetch fail; delete them");
	return progress.unrevoked ? fail(err, "%s could not be revoked",
					 text_counted((int64_t)progress.unrevoked, "secret"))
				  : 0;
}
