#include "reaper/retention.h"

#include "base/files.h"
#include "base/text.h"
#include "task/work/inventory.h"
#include "task/work/kinds.h"
#include "task/work/revive.h"
#include "task/work/saving.h"
#include "task/work/work.h"
#include "worktree/host/merged.h"

/* In the task's folder: the branch_stamp() at which its work was last found not to be merged. */
#define UNMERGED_FILE "unmerged"

/* Where its saved work is. */
struct branch {
	struct worktree worktree;
	const char *ref; /* NULL if there was none, or the task cannot be resumed */
	const char *commit;
	const char *tip;
	enum branch_state state;
};

static int find_branch(const struct task *task, struct branch *branch, struct error *err)
{
	const char *ref = task->record.ref;

	*branch = (struct branch){ .commit = task->record.commit };
	if (!task_has_worktree(task))
		return 0;
	TRY(work_recall(task, &branch->worktree, err));
	if (worktree_check_source(&branch->worktree, err) < 0)
		branch->state = BRANCH_SOURCE_GONE;
	if (ref && branch->commit && !text_same(branch->commit, branch->worktree.base))
		branch->ref = work_full_ref(ref);
	return 0;
}

static int look_at(struct branch *branch, struct error *err)
{
	return branch->ref ? branch_look_up(&branch->worktree, branch->ref, branch->commit,
					    &branch->state, &branch->tip, err)
			   : 0;
}

static bool is_merged(const struct branch *branch)
{
	return !branch->ref ||
	       (branch->state != BRANCH_SOURCE_GONE &&
		branch_is_merged(&branch->worktree, branch->state == BRANCH_HOLDS_WORK
							    ? branch->tip
							    : branch->commit));
}

/* Fails if deleting the folder would lose work. */
static int check_nothing_is_at_stake(struct task *task, struct inventory *inventory,
				     struct error *err)
{
	static const char *const ways[] = { [BRANCH_MOVED_OFF] = "its branch has moved off it",
					    [BRANCH_DELETED] = "its branch is gone",
					    [BRANCH_SOURCE_GONE] = "its repository is gone" };
	json_auto_t *findings = NULL;
	struct branch branch;

	if (!task->record.run_id)
		return fail(err, "%s has no journal to say what is in its folder", task->name);
	if (task->record.discarded)
		return 0;
	if (task_work(task) == WORK_UNSAVED)
		return fail(err, "%s has work that is not saved, which 'cordon reap' tries to save",
			    task->name);
	TRY(saving_compare(task, &findings, inventory, err));
	if (inventory->unsaved.count)
		return fail(err, "%s has work that is not on its branch, and only in %s: %s",
			    task->name, task->path, inventory_name_unsaved(inventory));
	TRY(find_branch(task, &branch, err));
	TRY(look_at(&branch, err));
	if (branch.state != BRANCH_HOLDS_WORK && !is_merged(&branch))
		return fail(err, "%s may hold the only copy of its work, as %s", task->name,
			    ways[branch.state]);
	return 0;
}

/* What goes aside only now may be the user's, who has not had it in mind in asking for force. */
static int sweep_workspace(struct task *task, struct error *err)
{
	size_t before = workspace_aside(task, false).count;

	TRY(workspace_kind_of(task)->sweep(task, err));
	if (workspace_aside(task, false).count > before)
		return fail(err,
			    "%s is not removed, as those paths would go with it; run 'cordon "
			    "restore %s', or this command again",
			    task->name, task->name);
	return 0;
}

int retention_release(struct task *task, bool force, bool *was_forced, struct inventory *inventory,
		      struct error *err)
{
	TRY(work_end_writers(task, err));
	*was_forced = check_nothing_is_at_stake(task, inventory, err) < 0;
	if (*was_forced && !force)
		return fail_advising(err, "--force deletes it anyway");
	if (workspace_kind_of(task)->sweep && task_work(task) == WORK_UNSAVED &&
	    work_may_exist(task))
		return sweep_workspace(task, err);
	return 0;
}

int retention_remove(struct task *task, bool force, bool *was_forced, struct error *err)
{
	struct inventory inventory = { 0 };

	TRY(retention_release(task, force, was_forced, &inventory, err));
	return work_delete(task, &inventory, err);
}

static bool is_past_keeping(const struct task *task)
{
	return task->record.keep && task_signs(task).age >= task->record.keep;
}

static bool may_delete(const struct task *task, const struct inventory *inventory,
		       const struct branch *branch)
{
	if (inventory->unsaved.count)
		return false;
	if (branch->state != BRANCH_MOVED_OFF && (task->record.remove || is_past_keeping(task)))
		return true;
	return !inventory->output.count && !task->record.container &&
	       (branch->state == BRANCH_DELETED || branch->state == BRANCH_SOURCE_GONE ||
		is_merged(branch));
}

static int slim(struct task *task, const json_t *findings, const struct inventory *inventory,
		bool saved_too, struct error *err)
{
	struct task_record note = { .slim = saved_too, .has = HAS_SLIMMING };

	inventory_note(inventory, &note);
	TRY(task_note(task, &note, err));
	/* Or, after a power cut, the files that are missing would be taken for the task's work. */
	if (saved_too)
		TRY(task_sync(task, err));
	TRY(inventory_sweep(task, findings, saved_too, err));
	if (saved_too)
		TRY(revive_leave_snapshot(task, err));
	return task_note(task, NOTE(.trimmed = true), err);
}

/* Of a task that only waits for its branch to be merged, with no git process of its own. */
static bool is_still_unmerged(const struct task *task, const char *stamp)
{
	const char *known = read_file(task->folder, UNMERGED_FILE, KIB(4), NULL);

	return stamp && text_same(known, stamp) && task->record.trimmed && !is_past_keeping(task);
}

int retention_age(struct task *task, bool dry, enum task_verdict *verdict, struct error *err)
{
	json_auto_t *findings = NULL;
	struct inventory inventory;
	struct branch branch;

	/* A deletion that was cut short. */
	if (task->record.discarded)
		return dry ? 0 : work_discard(task, err);
	*verdict = TASK_HEALTHY;
	TRY(find_branch(task, &branch, err));

	const char *stamp = branch.ref ? branch_stamp(&branch.worktree, branch.ref) : NULL;

	if (is_still_unmerged(task, stamp))
		return 0;
	if (dry) {
		findings = saving_known_findings(task);
		inventory = inventory_take(task, findings);
	} else {
		TRY(saving_compare(task, &findings, &inventory, err));
	}
	TRY(look_at(&branch, err));

	bool saved_too =
		task->record.slim ||
		(!inventory.unsaved.count && revive_is_possible(task, findings, &inventory) &&
		 branch.state != BRANCH_MOVED_OFF && branch.state != BRANCH_SOURCE_GONE);

	if (may_delete(task, &inventory, &branch))
		*verdict = TASK_EXPIRED;
	else if (!task->record.trimmed && task_signs(task).age >= TASK_WHOLE_FOR)
		*verdict = TASK_AGED;
	if (dry)
		return 0;
	if (*verdict == TASK_EXPIRED)
		return work_delete(task, &inventory, err);
	if (*verdict == TASK_AGED)
		TRY(slim(task, findings, &inventory, saved_too, err));
	if (stamp)
		replace_file(task->folder, UNMERGED_FILE, stamp);
	return 0;
}
