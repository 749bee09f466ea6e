/*
 * The kind of workspace that goes on from where a task stood, by `cordon fork` or --snapshot. It is
 * that task's folder again, under another name: the same base, git directory and objects.
 */
#include "task/snapshots/start.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "store/objects/view.h"
#include "store/snapshots/layer_files.h"
#include "task/work/git_job.h"
#include "task/work/work.h"
#include "worktree/host/stale_locks.h"
#include "worktree/lists.h"

#include <stdio.h>

/* A git directory with an index counts as work, so it has this name until it is whole. */
#define GIT_DRAFT "git.draft"

static int recall(struct run *run, const json_t *fact, const char *what, struct error *err)
{
	struct worktree *worktree = &run->worktree;
	const char *refs;

	*worktree = (struct worktree){ .folder = what };
	TRY(worktree_from_fact(fact, worktree, err));
	TRY(worktree_check_source(worktree, err));
	/* From anywhere else, the repository's policy file would not count. */
	if (!path_within(caller()->directory, worktree->source.top))
		return fail(err, "%s is of %s; go there first", what, worktree->source.top);
	if (worktree->lending != LEND_VIEW && !run->policy.workspace.all_objects)
		return fail(err, "%s builds on all of the repository's objects; give --all-objects",
			    what);
	FOR_EACH_PART (part, worktree) {
		part->run_id = run->id;
		part->branch = task_branch(run_name(run));
		part->named = !part->number && run->invocation.name;
		part->previous = NULL;
	}
	TRY(repository_refs(&worktree->source, &refs, err));
	return worktree_check_branch(worktree, refs, err);
}

static int find(struct run *run, struct error *err)
{
	const struct invocation *asked = &run->invocation;
	autoclosetask struct task parent = TASK_CLOSED;
	struct snapshot_record record = { 0 };
	struct state state;

	run->workspace.worktree = &run->worktree;
	TRY(state_open(&state, err));
	if (asked->fork) {
		TRY(task_find(&state, asked->fork, &parent, err));
		TRY(work_recall(&parent, &run->worktree, err));
	} else {
		TRY(snapshot_read(&state, asked->snapshot, &record, err));
	}
	state_close(&state);
	return asked->fork ? recall(run, parent.record.worktree, parent.name, err)
			   : recall(run, record.worktree, record.name, err);
}

static int choose_start(struct run *run, struct error *err)
{
	struct snapshot_record record;

	TRY(start_find_work(run, &record, err));
	/* Again, as a task that was resumed meanwhile may have another base. */
	TRY(recall(run, record.worktree, record.name, err));
	return start_on(run, &record, &run->worktree, err);
}

static int copy_from_layer(const struct run *run, const char *name, const char *to, bool links,
			   struct error *err)
{
	return layer_copy(&(struct layer_copy){ .from = list_of(path_join(
							run->start.made_from->folder, name)),
						.own = 1,
						.to = path_join(run->task.path, to),
						.links = links },
			  err);
}

static int make_own(const struct run *run, const struct worktree *part, struct error *err)
{
	autoclose int link = worktree_open_file(part, ".git", O_PATH);
	autoclose int git = open_directory(AT_FDCWD, worktree_git_dir(part));
	const struct git_order order = { .kind = GIT_JOB_FORK,
					 .worktree = part,
					 .other_branch = run->start.made_from->branch };
	autoendjob struct git_job job = GIT_JOB_NONE;

	/* A submodule that the other task has removed, or never had. */
	if (part->number && (link < 0 || git < 0))
		return 0;
	TRY(git_job_begin(&order, &run->state, -1, &job, err));
	TRY(git_job_await_checkout(&job, err));
	return checkout_stamp(part, err);
}

static int make(struct run *run, struct error *err)
{
	struct worktree *worktree = &run->worktree;
	int folder = run->task.folder;

	STEP("worktree", worktree_pin(worktree, err));
	STEP("snapshot", start_make_folders(run, worktree, err));
	STEP("snapshot", copy_from_layer(run, "origin", "origin", true, err));
	STEP("snapshot", copy_from_layer(run, "git", GIT_DRAFT, false, err));
	if (renameat(folder, GIT_DRAFT, folder, "git") < 0)
		return fail_errno(err, "cannot make %s/git", run->task.path);
	stale_locks_clear(folder);
	STEP("objects",
	     view_reopen(&run->state, worktree, run->policy.workspace.all_objects, false, err));
	FOR_EACH_PART (part, worktree)
		STEP("checkout", make_own(run, part, err));
	return workspace_note_again(run, err);
}

const struct workspace_kind workspace_forked = {
	.find = find,
	.choose_start = choose_start,
	.survey = workspace_assign,
	.begin_journal = workspace_note,
	.make = make,
};
