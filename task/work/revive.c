#include "task/work/revive.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "task/snapshots/start.h"
#include "task/work/checkout.h"
#include "task/work/fates.h"
#include "task/work/import.h"
#include "task/work/saving.h"
#include "task/work/work.h"
#include "worktree/host/changes.h"
#include "worktree/host/merged.h"
#include "worktree/host/private_dir.h"

/* git tries each rule on each path. */
enum { IGNORED_BY_NAME_MOST = 1000 };

bool revive_is_possible(const struct task *task, const json_t *findings,
			const struct inventory *inventory)
{
	return !inventory->has_tracked_output && !work_underlay(task).has_work &&
	       fates_paths(findings, FATE_OUTPUT).count <= IGNORED_BY_NAME_MOST;
}

int revive_leave_snapshot(struct task *task, struct error *err)
{
	struct worktree worktree;

	if (!work_underlay(task).layers.count)
		return 0;
	TRY(work_recall(task, &worktree, err));
	TRY(start_shed_layers(task, err));
	worktree.underlay = (struct underlay){ 0 };

	json_auto_t *fact = worktree_fact(&worktree);

	return task_note(task, NOTE(.worktree = fact), err);
}

/* The branch as it is now; once that is deleted, the task's last commit; after a gc, HEAD. */
static int find_start(const struct task *task, const struct worktree *worktree, const char **start,
		      struct error *err)
{
	const char *ref = task->record.ref;
	const char *commit = task->record.commit;
	enum branch_state state;

	*start = NULL;
	if (ref && commit)
		TRY(branch_look_up(worktree, work_full_ref(ref), commit, &state, start, err));
	if (!*start && commit)
		repository_resolve(&worktree->source, commit, start, IGNORED);
	return 0;
}

static bool is_folder(const struct task *task, const char *below)
{
	autoclose int fd = open_directory(task->folder, pool_format("worktree/%s", below));

	return fd >= 0;
}

/* The user may have committed, since, a file that the task has as output. */
static int check_output_is_clear(const struct task *task, const struct worktree *part,
				 struct error *err)
{
	strings entries = { 0 };

	if (part->base)
		TRY(changes_as_entries(&part->source, changes_empty_tree(&part->source), part->base,
				       &entries, err));
	FOR_EACH (entry, entries) {
		const char *path = pool_format("%s/%s", part->place, strchr(*entry, '\t') + 1) + 1;

		/* A submodule's folder may well have output in it. */
		if (checkout_has(part, path) &&
		    !(text_after(*entry, "160000 ") && is_folder(task, path)))
			return fail(err,
				    "the checkout would overwrite %s, which is output of %s; take "
				    "that with 'cordon cp', and start a new task with --from",
				    path, task->name);
	}
	return 0;
}

/* What was uncommitted is on the branch by now. The copies went with the checkout. */
static struct policy policy_for_checkout(const struct policy *policy,
					 const struct worktree *worktree)
{
	struct policy again = *policy;

	again.workspace.dirty = false;
	again.workspace.flags = worktree->flags;
	return again;
}

/* The task's own info/exclude went with its git directory. */
static int ignore_output(const struct worktree *fresh, const json_t *findings, struct error *err)
{
	strings paths = fates_paths(findings, FATE_OUTPUT);

	FOR_EACH_PART (part, fresh) {
		const char *top = pool_format("worktree%s/", part->place);

		FOR_EACH (path, paths)
			if (text_after(*path, top))
				TRY(private_dir_ignore(part, text_after(*path, top), err));
	}
	return 0;
}

static int check_out(struct run *run, const json_t *findings, struct error *err)
{
	struct task *task = &run->task;
	struct worktree *worktree = &run->worktree;
	struct worktree fresh = { .run_id = worktree->run_id,
				  .branch = worktree->branch,
				  .previous = worktree->previous,
				  .named = worktree->named,
				  .has_run = true };
	const char *start;

	TRY(find_start(task, worktree, &start, err));

	const struct policy again = policy_for_checkout(&run->policy, worktree);

	TRY(checkout_survey(&fresh, &again, start, err));
	if (!text_equal(fresh.source.common_dir, worktree->source.common_dir))
		return fail(err, "this is another repository within %s; go there first",
			    worktree->source.top);
	worktree_assign(&fresh, task->path);
	FOR_EACH_PART (part, &fresh)
		TRY(check_output_is_clear(task, part, err));
	TRY(start_choose(run, &again, &fresh, err));
	worktree_assign(&fresh, task->path);
	/* Or what the task has written would pass for the marks of an overlay. */
	if (fresh.underlay.layers.count)
		TRY(start_shed_layers(task, err));
	TRY(task_note(task,
		      NOTE(.pinned = true, .slim = true, .trimmed = false, .has = HAS_SLIMMING),
		      err));
	FOR_EACH (path, fates_paths(findings, FATE_OUTPUT))
		run->start.has_output |=
			text_after(*path, TASK_WORKTREE "/") && file_exists(task->folder, *path);
	TRY(start_make_folders(run, &fresh, err));
	TRY(checkout_worktree(&fresh, &again, &run->start, start ? NULL : &run->left_out,
			      task->state, err));
	TRY(ignore_output(&fresh, findings, err));

	const char *tip = fresh.base;

	/* So that its diff and its summary still start where the task did. */
	if (tip && worktree->base && refs_check_ancestor(&fresh, worktree->base, tip, err) == 0)
		fresh.base = worktree->base;

	json_auto_t *fact = worktree_fact(&fresh);

	TRY(task_note(task,
		      NOTE(.worktree = fact, .ref = task->record.ref, .commit = tip, .slim = false,
			   .has = HAS_BRANCH | HAS_SLIMMING),
		      err));
	*worktree = fresh;
	import_recall(task, worktree);
	return 0;
}

int revive(struct run *run, struct error *err)
{
	struct task *task = &run->task;
	json_auto_t *findings = saving_known_findings(task);

	/* Whatever an earlier attempt has left. */
	TRY(inventory_sweep(task, findings, true, err));
	TRY(revive_leave_snapshot(task, err));
	if (check_out(run, findings, err) == 0)
		return 0;
	inventory_sweep(task, findings, true, IGNORED);
	return fail_within(err, "cannot check %s out again", task->name);
}
