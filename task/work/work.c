#include "task/work/work.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/fate.h"
#include "common/process_id.h"
#include "common/remove.h"
#include "policy/plan/image_root.h"
#include "store/snapshots/layer_files.h"
#include "store/volumes.h"
#include "task/containers/container.h"
#include "task/containers/container_event.h"
#include "task/home/home.h"
#include "task/limits/limits.h"
#include "task/limits/reserve.h"
#include "task/staleness.h"
#include "task/work/kinds.h"
#include "task/work/neighbours.h"
#include "task/work/saving.h"
#include "task/work/sweep.h"
#include "worktree/host/makers.h"
#include "worktree/host/shelter.h"

#include <unistd.h>

int work_claim(struct task *task, struct error *err)
{
	int claimed = task_claim(task, err);

	TRY(claimed);
	return claimed ? 0 : fail(err, "%s is running; wait for it, or stop it first", task->name);
}

/* For a task that was another process's, which may have been killed in the middle of anything. */
static int take_over(const struct task *task, struct error *err)
{
	const struct workspace_kind *kind = workspace_kind_of(task);
	struct worktree worktree;

	if (task->record.supervisor.pid == getpid() && task_is_of_this_realm(task))
		return 0;
	/* Not for each new try, or one task that cannot be saved would use the reserve up. */
	if (!task_is_finished(task))
		reserve_draw(task->state);
	TRY(shelter_await(task->path, err));
	if (kind->recall && kind->recall(task, &worktree, IGNORED) > 0)
		shelter_clear(&worktree);
	return 0;
}

int work_end_writers(const struct task *task, struct error *err)
{
	if (!task_is_finished(task) && task_is_of_this_realm(task))
		TRY(process_kill(task->record.init, err));
	return take_over(task, err);
}

const char *work_full_ref(const char *ref)
{
	return text_after(ref, "refs/") ? ref : pool_format("refs/heads/%s", ref);
}

int work_recall(const struct task *task, struct worktree *worktree, struct error *err)
{
	if (task->record.no_workspace)
		return fail(err, "%s ran with no workspace, so it has no work", task->name);
	if (!task_has_worktree(task))
		return fail(err, "%s has no worktree or branch of its own; its work is in %s",
			    task->name, task->record.workspace ?: "");
	*worktree = (struct worktree){ .folder = task->path, .run_id = task->record.run_id };
	return worktree_from_fact(task->record.worktree, worktree, err);
}

struct underlay work_underlay(const struct task *task)
{
	return underlay_from_fact(task->record.origin.underlay);
}

/* A source that is gone, or cannot be written, has no pin either. */
static void unpin(const struct task *task)
{
	struct worktree worktree;

	if (work_recall(task, &worktree, IGNORED) == 0)
		worktree_unpin(&worktree, IGNORED);
}

void work_let_go(struct task *task)
{
	if (task_work(task) == WORK_UNSAVED || task->record.pinned)
		unpin(task);
	neighbours_leave(task);
	limits_release(task);
}

int work_discard(struct task *task, struct error *err)
{
	if (task->record.is_setup)
		workspace_sweep(task, IGNORED);
	if (task->record.run_id && !(task->record.has & HAS_START))
		makers_end(task->state, task->record.run_id);
	/* Or what a kill leaves of its files would be saved as its work. */
	if (task->record.run_id)
		task_note(task, NOTE(.discarded = true), IGNORED);
	work_let_go(task);

	strings volumes = task->record.remove ? volumes_owned(task->folder) : (strings){ 0 };

	TRY(task_delete(task, err));
	volumes_release(task->state, volumes);
	container_event(task, "destroy", NULL);
	return 0;
}

int work_delete(struct task *task, const struct inventory *inventory, struct error *err)
{
	TRY(work_discard(task, err));
	if (inventory->output.count)
		say("deleted the output of %s (%s)", task->name, inventory_name_output(inventory));
	return 0;
}

/* A power cut can cost the journal its last lines, so a checkout that was completed counts too. */
bool work_may_exist(const struct task *task)
{
	if (task->record.discarded || task->record.is_setup)
		return false;
	/* The cut came before the first byte of its checkout was on the disk. */
	if (task->record.restored)
		return !tree_is_hollow(task->folder, "worktree") ||
		       !tree_is_hollow(task->folder, "git/objects");
	return (task->record.has & HAS_START) ||
	       (task->record.anew && !task->record.has_new_workspace) ||
	       file_exists(task->folder,
			   task->record.origin.base ? "git/index" : "origin/packed-refs");
}

void work_undo_moves(const struct task *task)
{
	const struct task_record *record = &task->record;
	/* init moves a folder in one go, unless it is killed. */
	bool ended_by_itself = record->cause == CAUSE_EXITED && record->status < STATUS_SIGNAL_BASE;

	if (!ended_by_itself && record->container && (record->has & HAS_START))
		layer_undo_moves(path_join(image_root_changes(task->path), "upper"));
	if (ended_by_itself || !work_underlay(task).layers.count)
		return;
	layer_undo_moves(path_join(task->path, TASK_WORKTREE));
	layer_undo_moves(path_join(task->path, TASK_HOME));
}

void work_tidy(const struct task *task)
{
	const struct task_record *record = &task->record;
	const char *changes = image_root_changes(task->path);
	bool is_to_go = record->remove && record->ended && record->restart_due <= 0;

	work_undo_moves(task);
	/* A container keeps its files until it is removed, which unsaved work can put off. */
	if (record->writable_root && (!record->container || is_to_go) &&
	    remove_tree(task->folder, path_name(changes)) < 0)
		complain("cannot remove %s: %s", changes, strerror(errno));
	/* Between a container's runs, a credential store is one that was copied in for the next. */
	if (task->record.container && !task->record.restored &&
	    (task_is_finished(task) || !(task->record.has & HAS_START)))
		home_remove_points(task->folder, TASK_HOME, task->record.points);
	else
		home_settle(task->folder, TASK_HOME, task->record.points, task->name);
}

int work_conclude(struct task *task, sought_list sought, struct error *err)
{
	TRY(take_over(task, err));
	/* First, as saving may need the room. */
	work_tidy(task);
	if (!work_may_exist(task))
		return task->record.container && task->record.anew && !task->record.discarded
			       ? container_fall_back(task, err)
			       : work_discard(task, err);
	limits_release(task);
	if (task->record.pinned && task_work(task) != WORK_UNSAVED)
		unpin(task);

	struct inventory inventory;
	int result = saving_attempt(task, sought, &inventory, err);

	if (work_underlay(task).layers.count)
		underlay_tidy(task->folder);
	if (result == 0 && saving_ends_task(task, &inventory))
		return work_delete(task, &inventory, err);
	/* After a late save too, so that the folder is kept for a day from then. */
	if ((result == 0 || !task_is_finished(task)) &&
	    task_note(task, NOTE(.finished = clock_stamp(clock_calendar()).text),
		      result == 0 ? err : IGNORED) < 0)
		return -1;
	return result;
}
