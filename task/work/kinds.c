#include "task/work/kinds.h"

#include "base/path.h"
#include "common/remove.h"
#include "store/objects/view.h"
#include "task/control.h"
#include "task/run.h"
#include "task/snapshots/setup.h"
#include "task/snapshots/start.h"
#include "task/work/catch_up.h"
#include "task/work/checkout.h"
#include "task/work/import.h"
#include "task/work/revive.h"
#include "task/work/sweep.h"
#include "task/work/work.h"
#include "worktree/host/stale_locks.h"

int workspace_find_source(struct run *run, struct error *err)
{
	run->workspace.worktree = &run->worktree;
	run->worktree.run_id = run->id;
	run->worktree.branch = task_branch(run_name(run));
	run->worktree.yields_branch = run->invocation.order != NULL;
	run->worktree.named = run->invocation.name != NULL;
	return checkout_survey(&run->worktree, &run->policy, run->invocation.from, err);
}

int workspace_assign(struct run *run, struct error *err)
{
	(void)err;
	worktree_assign(&run->worktree, run->task.path);
	return 0;
}

int workspace_note(struct run *run, struct task_record note, struct error *err)
{
	json_auto_t *fact = worktree_fact(&run->worktree);

	note.worktree = fact;
	/* A secret that the snapshot's task had may be in this one's work. */
	strings_extend(&note.sought, run->start.sought.items);
	strings_extend(&note.leaks, run->start.leaks.items);
	strings_sort_unique(&note.sought);
	return task_begin(&run->task, &note, err);
}

int workspace_note_again(struct run *run, struct error *err)
{
	json_auto_t *fact = worktree_fact(&run->worktree);

	if (json_equal(fact, run->task.record.worktree))
		return 0;
	STEP("journal", task_note(&run->task, NOTE(.worktree = fact), err));
	return 0;
}

static int choose_start(struct run *run, struct error *err)
{
	return start_choose(run, &run->policy, &run->worktree, err);
}

static int check_out(struct run *run, struct error *err)
{
	STEP("snapshot", start_make_folders(run, &run->worktree, err));
	TRY(checkout_worktree(&run->worktree, &run->policy, &run->start,
			      run->invocation.quiet || run->invocation.from ? NULL : &run->left_out,
			      &run->state, err));
	return run->worktree.underlay.copied_until ? workspace_note_again(run, err) : 0;
}

static int recall_worktree(const struct task *task, struct worktree *worktree, struct error *err)
{
	return work_recall(task, worktree, err) < 0 ? -1 : 1;
}

static const struct workspace_kind new_worktree = {
	.find = workspace_find_source,
	.choose_start = choose_start,
	.survey = workspace_assign,
	.begin_journal = workspace_note,
	.make = check_out,
	.sweep = workspace_sweep,
	.recall = recall_worktree,
	.unsaved = "its files",
	.unsaved_folder = "worktree",
};

static int reopen(struct run *run, struct error *err)
{
	struct task *task = &run->task;
	struct worktree *worktree = &run->worktree;

	run->workspace.worktree = worktree;
	/* A container is open already. */
	if (!task->name)
		TRY(task_find(&run->state, run->invocation.resume, task, err));
	if (task_has_worktree(task)) {
		TRY(work_claim(task, err));
		TRY(work_end_writers(task, err));
		TRY(workspace_sweep(task, err));
		limits_release(task);
		if (!work_may_exist(task))
			return fail(err, "%s never started; 'cordon rm --force' clears it away",
				    task->name);
	}
	TRY(work_recall(task, worktree, err));
	TRY(worktree_check_source(worktree, err));
	/* From anywhere else, the repository's policy file would not count. */
	if (!path_within(caller()->directory, worktree->source.top))
		return fail(err, "%s is a task of %s; go there first", task->name,
			    worktree->source.top);
	import_recall(task, worktree);
	stale_locks_clear(task->folder);
	if (task->record.slim)
		TRY(revive(run, err));
	if (remove_tree(task->folder, CANARY_FOLDER) < 0 ||
	    remove_tree(task->folder, CONTROL_SOCKET) < 0)
		return fail_errno(err, "cannot prepare %s", task->path);
	work_tidy(task);
	return 0;
}

static int reopen_view(struct run *run, struct error *err)
{
	worktree_assign(&run->worktree, run->task.path);
	STEP("objects", view_reopen(&run->state, &run->worktree, run->policy.workspace.all_objects,
				    task_work(&run->task) == WORK_SAVED, err));
	return 0;
}

static int pin_again(struct run *run, struct error *err)
{
	STEP("worktree", worktree_pin(&run->worktree, err));
	STEP("worktree", catch_up_resumed(&run->task, &run->worktree, err));
	return 0;
}

static int close_again(struct run *run, struct error *err)
{
	limits_release(&run->task);
	TRY(task_undo_beginning(&run->task, err));
	return task_work(&run->task) == WORK_UNSAVED ? 0 : worktree_unpin(&run->worktree, err);
}

/* Only for its launch: its record is that of any worktree. */
static const struct workspace_kind resumed_worktree = {
	.reopen = reopen,
	.survey = reopen_view,
	.begin_journal = workspace_note,
	.make = pin_again,
	.close_again = close_again,
};

static const struct workspace_kind visited_worktree = {
	.reopen = reopen,
	.survey = reopen_view,
	.close_again = close_again,
};

static const struct workspace_kind no_workspace = { 0 };

const struct workspace_kind *workspace_kind_asked(const struct policy *policy,
						  const struct invocation *invocation)
{
	bool is_visit = invocation->order && invocation->order->visit;

	if (policy->no_workspace)
		return &no_workspace;
	if (policy->in_place)
		return is_visit ? &workspace_visited_in_place : &workspace_in_place;
	if (invocation->setup)
		return &workspace_for_setup;
	if ((invocation->snapshot || invocation->fork) && !invocation->from)
		return &workspace_forked;
	if (invocation->resume)
		return is_visit ? &visited_worktree : &resumed_worktree;
	return &new_worktree;
}

const struct workspace_kind *workspace_kind_of(const struct task *task)
{
	if (task_has_worktree(task))
		return &new_worktree;
	return task_work(task) == WORK_NONE ? &no_workspace : &workspace_in_place;
}
