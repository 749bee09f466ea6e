#include "task/work/reopen.h"

#include "base/path.h"
#include "task/limits/limits.h"
#include "task/work/import.h"
#include "task/work/work.h"
#include "worktree/host/stale_locks.h"

int reopen_claim(const struct state *state, const char *name, struct task *task,
		 struct worktree *worktree, struct error *err)
{
	TRY(task_find(state, name, task, err));
	if (task_has_worktree(task)) {
		TRY(work_claim(task, err));
		TRY(work_end_writers(task, err));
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
	return 0;
}

int reopen_undo(struct task *task, const struct worktree *worktree, struct error *err)
{
	limits_release(task);
	TRY(task_undo_beginning(task, err));
	return task_work(task) == WORK_UNSAVED ? 0 : worktree_unpin(worktree, err);
}
