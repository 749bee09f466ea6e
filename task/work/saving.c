#include "task/work/saving.h"

#include "base/files.h"
#include "base/say.h"
#include "base/text.h"
#include "task/audit/audit.h"
#include "task/containers/container.h"
#include "task/work/catch_up.h"
#include "task/work/fates.h"
#include "task/work/import.h"
#include "task/work/kinds.h"
#include "task/work/leak_notes.h"
#include "task/work/work.h"

#include <fcntl.h>

/* For the packing and both checks of the pack, before the reaper takes the supervisor for hung. */
#define SAVE_ALLOWANCE HOURS(2)

/* The reaper tries again on each pass, and git words some failures anew each time. */
enum { FAILURES_NOTED_MOST = 10 };

static int note_and_log(struct task *task, const struct task_record *note, struct error *err)
{
	/* The log first: a kill in between then repeats a record, where it would have lost one. */
	int logged =
		audit(task->state, "work", task->record.run_id, task_note_for_log(task, note), err);

	TRY(task_note(task, note, err));
	return logged;
}

static int keep_unsaved(struct task *task, const struct workspace_kind *kind, struct error *err)
{
	const char *reason = text_printable(err->text);

	/* Only a new reason is news. */
	if (task->record.failures < FAILURES_NOTED_MOST && !text_same(task->record.error, reason)) {
		note_and_log(task, NOTE(.work = WORK_UNSAVED, .error = reason), IGNORED);
		task_note(task, NOTE(.failures = task->record.failures + 1), IGNORED);
	}
	err->step[0] = '\0';
	error_prefix(err, "the work of %s is not saved", task->name);
	return fail_advising(err, "%s are kept in %s/%s, and 'cordon reap' tries again",
			     kind->unsaved, task->path, kind->unsaved_folder);
}

/* Or a power cut during the deletion would have what is left of the files saved as new work. */
static int sync_journal(const struct task *task, const struct import *home, struct error *err)
{
	FOR_EACH (saved, home->parts)
		if (saved->synced)
			return task_sync(task, err);
	return 0;
}

/* One attempt at bringing a task's work home, and what it leaves in the folder. */
struct saving {
	const struct workspace_kind *kind;
	struct import home;
	sought_list sought;
	struct inventory inventory;
};

bool saving_ends_task(const struct task *task, const struct inventory *inventory)
{
	return task->record.remove && !inventory->unsaved.count &&
	       !container_is_restarting(&task->record);
}

/* Returns what the journal and the log are to know. */
static struct task_record take_stock(const struct task *task, const struct worktree *worktree,
				     struct saving *saving)
{
	struct task_record note = import_note(task, worktree, &saving->home);
	struct inventory *inventory = &saving->inventory;

	leak_notes_add(task, saving->sought, &note);
	*inventory = inventory_take(task, saving->home.findings);
	/* In place, as a rule, they say no more than saving_known_findings() takes for granted. */
	if (!saving_ends_task(task, inventory) &&
	    (task_has_worktree(task) || inventory->unsaved.count ||
	     json_object_size(saving->home.findings) > 1))
		fates_store(task, saving->home.findings);
	inventory_note(inventory, &note);
	return note;
}

static bool is_known(const struct task_record *record, const struct task_record *note)
{
	/* As it would be stored. */
	json_auto_t *error = json_text(note->error);

	return (record->has & HAS_BRANCH) && record->work == note->work &&
	       text_same(record->commit, note->commit) &&
	       text_same(record->error, json_string_value(error));
}

static void unpin(struct task *task, struct worktree *worktree, const struct import *home)
{
	struct error err;

	/* To delete the pin, git may rewrite the table or the packed-refs that has the branch. */
	FOR_EACH_PART (part, worktree)
		part->source.syncs = home->parts.items[part->number].synced;
	if (worktree_unpin(worktree, &err) < 0) {
		complain_of(&err);
		task_note(task, NOTE(.pinned = true), &err);
	}
}

static int import_all(struct task *task, struct worktree *worktree, struct saving *saving,
		      struct error *err)
{
	int has_git = saving->kind->recall(task, worktree, err);

	if (has_git <= 0)
		return has_git;
	if (saving->home.attempt == ATTEMPT_FIRST && task_has_worktree(task))
		catch_up_settle(task, worktree);
	FOR_EACH_PART (part, worktree)
		part->sought = saving->sought;
	TRY(import_work(task, worktree, &saving->home, err));
	if (git_kind(worktree)->pins_base)
		unpin(task, worktree, &saving->home);
	return 0;
}

static int save(struct task *task, struct saving *saving, struct error *err)
{
	const struct workspace_kind *kind = saving->kind;
	struct import *home = &saving->home;
	struct worktree worktree;

	if (import_all(task, &worktree, saving, err) < 0)
		return home->attempt == ATTEMPT_FIRST
			       ? keep_unsaved(task, kind, err)
			       : fail_within(err, "cannot tell what of %s is saved", task->name);

	struct task_record note = take_stock(task, &worktree, saving);

	if (home->attempt != ATTEMPT_FIRST && is_known(&task->record, &note))
		return home->attempt == ATTEMPT_AGAIN && saving->inventory.has_failed
			       ? 0
			       : task_note(task, &note, err);

	bool is_news = !kind->settle || kind->settle(task, &note) || import_is_news(home) ||
		       saving->inventory.unsaved.count || saving->inventory.output.count;
	/* Before the summary, which a task can make slow. */
	int noted = (is_news ? note_and_log : task_note)(task, &note, err);

	if (home->attempt != ATTEMPT_COMPARE)
		import_tell(&worktree, home);
	return noted < 0 ? -1 : sync_journal(task, home, err);
}

static int sweep_and_save(struct task *task, struct saving *saving, struct error *err)
{
	struct error sweeping;
	int swept = saving->kind->sweep ? saving->kind->sweep(task, &sweeping) : 0;
	int saved = save(task, saving, err);

	if (swept == 0)
		return saved;
	if (saved < 0)
		complain_of(&sweeping);
	else
		*err = sweeping;
	return -1;
}

/* A task with no workspace has only its home. */
static int note_output(struct task *task, struct saving *saving, struct error *err)
{
	struct task_record all = { 0 };

	saving->inventory = inventory_take(task, NULL);
	inventory_note(&saving->inventory, &all);
	return task_note(task, NOTE(.output = all.output, .has = HAS_OUTPUT), err);
}

/* Fails if some of the work could not be saved. */
static int tell_what_stays(const struct task *task, const struct inventory *inventory,
			   struct error *err)
{
	if (inventory->output.count && !saving_ends_task(task, inventory))
		say("output that is on no branch stays with the task (%s); 'cordon cp %s:PATH "
		    "DEST' "
		    "takes it",
		    inventory_name_output(inventory), task->name);
	if (inventory->has_failed)
		return fail(err, "some of the work of %s is not saved: %s; it is kept in %s%s",
			    task->name, inventory_name_unsaved(inventory), task->path,
			    task_awaits_saving(task) ? ", and 'cordon reap' tries again" : "");
	if (inventory->unsaved.count)
		complain("not on the branch: %s; %s is kept until you delete it",
			 inventory_name_unsaved(inventory), task->path);
	return 0;
}

json_t *saving_known_findings(const struct task *task)
{
	json_t *findings = fates_load(task, &(struct timespec){ 0 });

	if (findings)
		return findings;
	findings = json_object();
	/* Its commits came home. Which of the other files are ignored, only git can tell. */
	if (task_work(task) == WORK_SAVED) {
		fates_add(findings, "git", FATE_SAVED, NULL, false);
		fates_add(findings, "worktree", FATE_OUTPUT, NULL, false);
	}
	return findings;
}

int saving_compare(struct task *task, json_t **findings, struct inventory *inventory,
		   struct error *err)
{
	struct saving saving = { .kind = workspace_kind_of(task), .home.attempt = ATTEMPT_COMPARE };
	struct worktree worktree;
	struct timespec when;
	json_auto_t *stored = fates_load(task, &when);
	/* With its checkout deleted by hand, or by a deletion that was cut short, there is nothing
	 * to compare. */
	bool has_checkout = file_exists(task->folder, "worktree");

	if (!has_checkout || task->record.slim || work_recall(task, &worktree, err) < 0 ||
	    worktree_check_source(&worktree, err) < 0 ||
	    (stored && !inventory_is_outdated(task, stored, when))) {
		*findings = stored ? json_incref(stored) : saving_known_findings(task);
		*inventory = inventory_take(task, *findings);
		return 0;
	}
	*findings = saving.home.findings = json_object();
	TRY(save(task, &saving, err));
	*inventory = saving.inventory;
	return 0;
}

int saving_attempt(struct task *task, sought_list sought, struct inventory *inventory,
		   struct error *err)
{
	json_auto_t *findings = json_object();
	struct saving saving = { .kind = workspace_kind_of(task),
				 .home.findings = findings,
				 .sought = sought };
	int result;

	/* On a full disk this note fails, and saving is still worth a try. */
	if (!task_is_finished(task) && task_work(task) != WORK_NONE)
		task_note(task, NOTE(.deadline = clock_now() + SAVE_ALLOWANCE), err);
	if (task_work(task) == WORK_NONE) {
		result = note_output(task, &saving, err);
	} else if (task_awaits_saving(task)) {
		saving.home.attempt =
			task_work(task) == WORK_UNSAVED ? ATTEMPT_FIRST : ATTEMPT_AGAIN;
		result = sweep_and_save(task, &saving, err);
	} else {
		json_auto_t *known = NULL;

		result = saving_compare(task, &known, &saving.inventory, err);
	}
	*inventory = saving.inventory;
	return result < 0 ? -1 : tell_what_stays(task, inventory, err);
}
