#include "task/work/saving.h"

#include "base/say.h"
#include "base/text.h"
#include "task/audit/audit.h"
#include "task/work/fates.h"
#include "task/work/import.h"
#include "task/work/in_place.h"
#include "task/work/leak_notes.h"
#include "task/work/work.h"

#include <fcntl.h>
#include <unistd.h>

/* For the packing and both checks of the pack, before the reaper takes the supervisor for hung. */
#define SAVE_ALLOWANCE HOURS(2)

/* The reaper tries again on each pass, and git words some failures anew each time. */
enum { FAILURES_NOTED_MOST = 10 };

static int note_and_log(struct task *task, const char *kind, json_t *facts, struct error *err)
{
	json_auto_t *fields = json_pack("{ss}", "task", task->name);

	json_object_update(fields, facts);

	/* The log first: a kill in between then repeats a record, where it would have lost one. */
	int logged = audit(task->state, kind, json_get_text(task->facts, "run_id"),
			   json_incref(fields), err);

	TRY(task_note(task, facts, err));
	return logged;
}

static int keep_unsaved(struct task *task, struct error *err)
{
	const char *known = json_get_text(task->facts, "error");
	json_int_t failures = json_get_number(task->facts, "failures", 0);
	struct error ignored;

	/* Only a new reason is news. */
	if (failures < FAILURES_NOTED_MOST &&
	    (!known || !text_equal(known, text_printable(err->text)))) {
		note_and_log(
			task, "work",
			json_pack("{ss ss}", "work", "unsaved", "error", text_printable(err->text)),
			&ignored);
		task_note(task, json_pack("{sI}", "failures", failures + 1), &ignored);
	}
	err->step[0] = '\0';
	error_prefix(err, "the work of %s is not saved", task->name);
	return fail_advising(err, "%s kept in %s/%s, and 'cordon reap' tries again",
			     task_has_worktree(task) ? "its files are" : "its commits are",
			     task->path, task_has_worktree(task) ? "worktree" : "git");
}

static int bring_home(const struct task *task, struct worktree *worktree, sought_list sought,
		      struct import *home, struct error *err)
{
	FOR_EACH_PART (part, worktree)
		part->sought = sought;
	return import_work(task, worktree, home, err);
}

/* Or a power cut during the deletion would have what is left of the files saved as new work. */
static int sync_journal(const struct task *task, const struct import *home, struct error *err)
{
	FOR_EACH (saved, home->parts)
		if (saved->synced)
			return fdatasync(task->journal) < 0
				       ? fail_errno(err, "cannot write %s/" TASK_JOURNAL,
						    task->path)
				       : 0;
	return 0;
}

/* One attempt at bringing a task's work home, and what it leaves in the folder. */
struct saving {
	struct import home;
	sought_list sought;
	struct inventory inventory;
};

bool saving_ends_task(const struct task *task, const struct inventory *inventory)
{
	return json_get_flag(task->facts, "remove") && !inventory->unsaved.count;
}

/* Returns what the journal and the log are to know. */
static json_t *take_stock(const struct task *task, const struct worktree *worktree,
			  struct saving *saving)
{
	json_t *facts = leak_notes_add(task, saving->sought, import_facts(worktree, &saving->home));
	struct inventory *inventory = &saving->inventory;

	*inventory = inventory_take(task, saving->home.findings);
	/* In place, as a rule, they say no more than saving_known_findings() takes for granted. */
	if (!saving_ends_task(task, inventory) &&
	    (task_has_worktree(task) || inventory->unsaved.count ||
	     json_object_size(saving->home.findings) > 1))
		fates_store(task, saving->home.findings);
	json_object_update_new(facts, inventory_facts(inventory));
	return facts;
}

static bool is_known(const struct task *task, const json_t *facts)
{
	static const char *const telling[] = { "work", "commit", "error" };

	for (size_t i = 0; i < COUNT(telling); i++)
		if (!json_equal(json_object_get(facts, telling[i]),
				json_object_get(task->facts, telling[i])))
			return false;
	return true;
}

static int save(struct task *task, struct saving *saving, struct error *err)
{
	struct import *home = &saving->home;
	struct worktree worktree;
	struct error unpinning;

	if (work_recall(task, &worktree, err) < 0 ||
	    bring_home(task, &worktree, saving->sought, home, err) < 0)
		return home->attempt == ATTEMPT_FIRST
			       ? keep_unsaved(task, err)
			       : fail_within(err, "cannot tell what of %s is saved", task->name);
	/* To delete the pin, git may rewrite the table or the packed-refs that has the branch. */
	FOR_EACH_PART (part, &worktree)
		part->source.syncs = home->parts.items[part->number].synced;
	if (worktree_unpin(&worktree, &unpinning) < 0) {
		complain_of(&unpinning);
		task_note(task, json_pack("{sb}", "pinned", true), &unpinning);
	}

	json_auto_t *facts = take_stock(task, &worktree, saving);

	if (home->attempt != ATTEMPT_FIRST && is_known(task, facts))
		return home->attempt == ATTEMPT_AGAIN && saving->inventory.has_failed
			       ? 0
			       : task_note(task, json_incref(facts), err);

	/* Before the summary, which a task can make slow. */
	int noted = note_and_log(task, "work", json_incref(facts), err);

	if (home->attempt != ATTEMPT_COMPARE)
		import_tell(&worktree, home);
	return noted < 0 ? -1 : sync_journal(task, home, err);
}

static int save_in_place(struct task *task, struct saving *saving, struct error *err)
{
	struct import *home = &saving->home;
	struct worktree worktree;
	struct error sweeping;
	int swept = work_in_place_sweep(task, &sweeping);
	int has_git = work_in_place_recall(task, &worktree, err);

	if (has_git < 0 ||
	    (has_git && bring_home(task, &worktree, saving->sought, home, err) < 0)) {
		if (swept < 0)
			complain_of(&sweeping);
		return keep_unsaved(task, err);
	}

	json_t *facts = take_stock(task, &worktree, saving);
	bool is_news = work_in_place_settle(task, facts) || import_is_news(home) ||
		       saving->inventory.unsaved.count || saving->inventory.output.count;

	TRY(is_news ? note_and_log(task, "work", facts, err) : task_note(task, facts, err));
	import_tell(&worktree, home);
	TRY(sync_journal(task, home, err));
	if (swept < 0)
		*err = sweeping;
	return swept;
}

/* A task with no workspace has only its home. */
static int note_output(struct task *task, struct saving *saving, struct error *err)
{
	saving->inventory = inventory_take(task, NULL);

	json_auto_t *facts = inventory_facts(&saving->inventory);

	return task_note(task, json_pack("{sO}", "output", json_object_get(facts, "output")), err);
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

int saving_findings(struct task *task, json_t **findings, struct error *err)
{
	struct saving saving = { .home.attempt = ATTEMPT_COMPARE };
	struct worktree worktree;
	struct timespec when;
	json_auto_t *stored = fates_load(task, &when);
	/* With its checkout deleted by hand, or by a deletion that was cut short, there is nothing
	 * to compare. */
	bool has_checkout = faccessat(task->folder, "worktree", F_OK, AT_SYMLINK_NOFOLLOW) == 0;

	if (!has_checkout || json_get_flag(task->facts, "slim") ||
	    work_recall(task, &worktree, err) < 0 || worktree_check_source(&worktree, err) < 0 ||
	    (stored && !inventory_is_outdated(task, stored, when))) {
		*findings = stored ? json_incref(stored) : saving_known_findings(task);
		return 0;
	}
	*findings = saving.home.findings = json_object();
	return save(task, &saving, err);
}

int saving_attempt(struct task *task, sought_list sought, struct inventory *inventory,
		   struct error *err)
{
	json_auto_t *findings = json_object();
	struct saving saving = { .home.findings = findings, .sought = sought };
	int result;

	/* On a full disk this note fails, and saving is still worth a try. */
	if (!task_is_finished(task) && task_work(task) != WORK_NONE)
		task_note(task,
			  json_pack("{sI}", "deadline", (json_int_t)clock_now() + SAVE_ALLOWANCE),
			  err);
	if (task_work(task) == WORK_NONE) {
		result = note_output(task, &saving, err);
	} else if (task_awaits_saving(task)) {
		saving.home.attempt =
			task_work(task) == WORK_UNSAVED ? ATTEMPT_FIRST : ATTEMPT_AGAIN;
		result = (task_has_worktree(task) ? save : save_in_place)(task, &saving, err);
	} else {
		json_auto_t *known = NULL;

		result = saving_findings(task, &known, err);
		saving.inventory = inventory_take(task, known);
	}
	*inventory = saving.inventory;
	return result < 0 ? -1 : tell_what_stays(task, inventory, err);
}
