#include "reaper/removal.h"

#include "base/files.h"
#include "base/say.h"
#include "base/text.h"
#include "reaper/retention.h"
#include "task/audit/audit.h"
#include "task/summary.h"
#include "task/work/import.h"
#include "task/work/kinds.h"
#include "task/work/work.h"
#include "worktree/host/live_branches.h"

enum { LOGGED_REFS_MOST = 100 };

int removal_find_refs(struct removal_plan *plan, const char *merged, struct error *err)
{
	const struct workspace_kind *kind = plan->task ? workspace_kind_of(plan->task) : NULL;

	if (kind) {
		int has_git = kind->recall ? kind->recall(plan->task, &plan->worktree, err) : 0;

		if (has_git <= 0)
			return has_git;
		import_recall(plan->task, &plan->worktree);
	}
	return task_refs_find(&plan->worktree, merged, &plan->refs, err);
}

static bool has_unmerged_branch(task_refs refs)
{
	FOR_EACH (ref, refs)
		if (ref->role == REF_BRANCH && !ref->is_merged)
			return true;
	return false;
}

static bool is_doomed(const struct removal_plan *plan, const struct task_ref *ref)
{
	if (ref->is_checked_out)
		return false;
	/* Work that is merged names those commits, and nothing else may have them. */
	if (ref->role == REF_SUBMODULE_BRANCH && !has_unmerged_branch(plan->refs))
		return ref->is_merged;
	return ref->is_merged || plan->force;
}

task_refs removal_doomed_refs(const struct removal_plan *plan)
{
	task_refs doomed = { 0 };

	FOR_EACH (ref, plan->refs)
		if (is_doomed(plan, ref))
			APPEND(doomed, *ref);
	return doomed;
}

static int check_branch_may_go(const struct removal_plan *plan, struct error *err)
{
	FOR_EACH (ref, plan->refs) {
		if (ref->role == REF_BRANCH && ref->is_checked_out)
			return fail(err,
				    "%s is not removed, as %s is checked out; 'git worktree list' "
				    "says where: switch to another branch there, or remove that "
				    "worktree",
				    plan->name, task_ref_shown(ref));
		if (ref->role == REF_BRANCH && !ref->is_merged && !plan->force)
			return fail(
				err,
				"%s is not removed, as %s is not merged; 'cordon merge %s' merges "
				"it, and --force deletes it anyway",
				plan->name, task_ref_shown(ref), plan->name);
	}
	return 0;
}

static void tell(const struct removal_plan *plan)
{
	const struct task *task = plan->task;
	const char *branch = task && task_has_worktree(task) ? task->record.ref : NULL;
	strings gone = { 0 };
	strings kept = { 0 };

	if (task)
		APPEND(gone, plan->name);
	FOR_EACH (ref, plan->refs)
		if (is_doomed(plan, ref))
			APPEND(gone,
			       pool_format("%s (was %.12s)", task_ref_shown(ref), ref->object));
		else
			APPEND(kept, task_ref_shown(ref));
	say("removed %s%s", summary_list(gone),
	    branch && !plan->worktree.branch && !plan->was_forced
		    ? pool_format("; the branch %s stays", branch)
		    : "");
	if (kept.count)
		say("kept what is not merged: %s; 'git update-ref -d' deletes a ref",
		    summary_list(kept));
}

static int log_removal(const struct state *state, const struct removal_plan *plan, task_refs gone,
		       struct error *err)
{
	bool was_forced = plan->was_forced;
	strings refs = { 0 };

	FOR_EACH (ref, gone) {
		was_forced |= !ref->is_merged;
		if (refs.count < LOGGED_REFS_MOST)
			APPEND(refs, pool_format("%s %s", ref->object, ref->name));
	}
	return audit(
		state, "remove", plan->task ? plan->task->record.run_id : plan->worktree.run_id,
		json_pack("{so sb so sI so*}", "task", json_text(plan->name), "forced", was_forced,
			  "user", json_text(caller()->name), "uid", (json_int_t)caller()->id.uid,
			  "refs", refs.count ? json_texts(refs.items) : NULL),
		err);
}

/* The folder first: what a kill then leaves is a branch, which the same command removes. */
int removal_carry_out(const struct state *state, struct removal_plan *plan, struct error *err)
{
	task_refs doomed = removal_doomed_refs(plan);

	if (plan->task)
		TRY(work_delete(plan->task, &plan->inventory, err));
	if (task_refs_delete(&plan->worktree, doomed, err) == 0) {
		if (plan->worktree.branch && worktree_check_source(&plan->worktree, IGNORED) == 0)
			live_branches_tidy(&plan->worktree.source, plan->name);
		tell(plan);
		return log_removal(state, plan, doomed, err);
	}
	if (plan->task)
		log_removal(state, plan, (task_refs){ 0 }, IGNORED);
	error_prefix(err, "%s is gone, but its branch is not", plan->name);
	return fail_advising(err, "'cordon rm --branch %s' tries again", plan->name);
}

/* `err` says that there is no such task, and stays so if there is no such branch either. */
static int find_by_branch(struct removal_plan *plan, struct error *err)
{
	struct repository source;

	if (task_check_any_name(plan->name, IGNORED) < 0 || !caller()->directory ||
	    repository_find(&source, IGNORED) < 0)
		return -1;

	const char *branch = task_branch(plan->name);

	plan->task = NULL;
	return task_refs_recall(&source, branch, &plan->worktree, err) > 0 ? 0 : -1;
}

int removal_by_name(const struct state *state, const char *name, struct removal removal,
		    struct error *err)
{
	autoclosetask struct task task = TASK_CLOSED;
	struct removal_plan plan = { .task = &task, .name = name, .force = removal.force };

	if (task_find(state, name, &task, err) == 0) {
		plan.name = task.name;
		TRY(work_claim(&task, err));
		TRY(retention_release(&task, removal.force, &plan.was_forced, &plan.inventory,
				      err));
	} else {
		TRY(removal.branch && !file_exists(state->tasks, name) ? find_by_branch(&plan, err)
								       : -1);
	}
	if (removal.branch) {
		TRY(removal_find_refs(&plan, removal.merged, err));
		TRY(check_branch_may_go(&plan, err));
	}
	return removal_carry_out(state, &plan, err);
}
