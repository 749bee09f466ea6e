/* cordon restore: moves back what a task in place had moved aside. */
#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "cli/commands.h"
#include "common/caller.h"
#include "task/audit/audit.h"
#include "task/work/authors.h"
#include "task/work/kinds.h"
#include "task/work/neighbours.h"
#include "task/work/saving.h"
#include "task/work/sweep.h"
#include "task/work/work.h"
#include "worktree/in_place/aside.h"

/* A container's is with a task of its own. */
#define NOTHING_ASIDE "%s has nothing aside; 'cordon ps' names the tasks that have"

/* Returns the workspace, open. */
static int open_workspace(const struct task *task, const struct protection *protection,
			  struct error *err)
{
	autoclose int top = open_directory(AT_FDCWD, protection->top);
	neighbours others = { 0 };

	if (!(task->record.has & HAS_ASIDE))
		return fail(err, "%s was cut short; run 'cordon reap' first", task->name);
	if (top < 0 ||
	    (protection->top_identity &&
	     !text_equal(protection->top_identity, protected_identity(top, ".", protection->top))))
		return fail(err,
			    "%s is no longer the folder that %s worked in; take what you need from "
			    "%s/" ASIDE_FOLDER,
			    protection->top, task->name, task->path);
	neighbours_find(task->state, protection->top, task->name, &others);
	if (others.count)
		return fail(err,
			    "another task works in %s, which could change the files and would move "
			    "them aside again; wait for it, or run 'cordon reap' if it is stale",
			    others.items[0].top);
	return take_fd(&top);
}

/* All that lies at or below each of `wanted`, or else that part of a folder. */
static int choose(strings aside, strings wanted, const char *top, strings *chosen,
		  struct error *err)
{
	if (!wanted.count)
		*chosen = aside;
	FOR_EACH (word, wanted) {
		const char *path = path_tidy(*word, top);
		size_t before = chosen->count;

		if (!path_within(path, top))
			return fail(err, "%s is outside the task's workspace, %s", path, top);
		FOR_EACH (piece, aside)
			if (path_within(path_join(top, *piece), path))
				APPEND(*chosen, *piece);
		if (chosen->count == before && !text_equal(path, top))
			APPEND(*chosen, path_below(path, top) + 1);
	}
	strings_sort_unique(chosen);
	return 0;
}

static int log_restored(const struct task *task, strings restored, struct error *err)
{
	size_t count = restored.count;

	if (!count)
		return 0;
	if (count > ASIDE_LOGGED_MOST)
		restored.items[ASIDE_LOGGED_MOST] = NULL;
	return audit(task->state, "restore", task->record.run_id,
		     json_pack("{so so sI so sI}", "task", json_text(task->name), "paths",
			       json_texts(restored.items), "count", (json_int_t)count, "user",
			       json_text(caller()->name), "uid", (json_int_t)caller()->id.uid),
		     err);
}

/* Of the innermost of the task's folders that has it; 0, the workspace's, if none does. */
static size_t folder_with(const struct task *task, const char *word)
{
	const char *best = "/";
	size_t found = 0;

	for (size_t number = 0; word[0] == '/' && number < authors_count(task); number++) {
		json_auto_t *fact = authors_protection(task, number);
		const char *top = json_get_bytes(fact, "top");

		if (top && path_within(path_tidy(word, "/"), top) && path_beneath(top, best) &&
		    sweep_list(task, number, false).count) {
			best = top;
			found = number;
		}
	}
	return found;
}

/* One that cannot go back does not hold up the others. */
static int move_back(const struct task *task, size_t number, strings wanted, struct error *err)
{
	json_auto_t *fact = authors_protection(task, number);
	const struct protection protection = protection_from_fact(fact);
	strings restored = { 0 };
	strings chosen = { 0 };

	if (!protection.top)
		return number || !task->record.guarded
			       ? fail(err, "the journal in %s is damaged", task->path)
			       : fail(err, "write each path in full, as 'cordon ps' lists it");

	autoclose int top = open_workspace(task, &protection, err);
	autoclose int keep = sweep_open_keep(task, number);

	TRY(top);
	TRY(choose(sweep_list(task, number, false), wanted, protection.top, &chosen, err));
	FOR_EACH (path, chosen)
		if (aside_restore(keep, top, *path, err) < 0) {
			error_prefix(err, "cannot restore %.500s", *path);
			complain_of(err);
		} else {
			say("restored %s", path_join(protection.top, *path));
			APPEND(restored, number ? path_join(protection.top, *path) : *path);
		}
	TRY(log_restored(task, restored, err));
	return restored.count == chosen.count ? 0 : STATUS_FAILED;
}

static int move_all_back(const struct task *task, strings wanted, struct error *err)
{
	strings *own = pool_zeroed(authors_count(task) * sizeof *own);
	int worst = 0;

	FOR_EACH (word, wanted) {
		size_t number = folder_with(task, *word);

		APPEND(own[number], *word);
	}
	for (size_t number = 0; number < authors_count(task); number++) {
		if (!(wanted.count ? own[number] : sweep_list(task, number, false)).count)
			continue;

		int status = move_back(task, number, own[number], err);

		TRY(status);
		worst = status ?: worst;
	}
	return worst;
}

/* With the last path aside/ goes, and the task is no longer kept for its sake. */
static int take_stock(struct task *task, struct error *err)
{
	if (workspace_aside(task, true).count || task_work(task) != WORK_PARTIAL ||
	    task_has_worktree(task))
		return 0;
	/* That is all that a journal with no findings beside it says of the rest. */
	if (text_same(task->record.error, "what was moved aside"))
		TRY(task_note(task, NOTE(.work = WORK_SAVED), err));

	json_auto_t *findings = saving_known_findings(task);
	struct inventory inventory = inventory_take(task, findings);
	struct task_record note = { 0 };

	inventory_note(&inventory, &note);
	return task_note(task, &note, err);
}

static int restore_main(const char *const *words, struct error *err)
{
	autoclosetask struct task task = TASK_CLOSED;
	strings operands = { 0 };
	struct state state;

	TRY(subcommand_parse_task(&subcommand_restore, NULL, words, 1, SIZE_MAX, &operands, err));
	TRY(state_open(&state, err));
	TRY(task_find(&state, operands.items[0], &task, err));
	TRY(work_claim(&task, err));

	strings wanted = { operands.items + 1, operands.count - 1 };
	strings aside = workspace_aside(&task, false);
	int status = aside.count ? move_all_back(&task, wanted, err) : 0;

	TRY(status);
	TRY(take_stock(&task, err));
	if (!aside.count && wanted.count)
		return fail(err, NOTHING_ASIDE, task.name);
	if (!aside.count)
		say(NOTHING_ASIDE, task.name);
	return status;
}

const struct subcommand subcommand_restore = {
	"restore",  "TASK [PATH...]", "Move back what a task in place had moved aside",
	no_options, restore_main,
};
