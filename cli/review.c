#include "cli/review.h"

#include "base/files.h"
#include "base/say.h"
#include "base/text.h"
#include "cli/live_commits.h"
#include "task/running.h"
#include "task/work/catch_up.h"
#include "task/work/kinds.h"
#include "task/work/work.h"
#include "worktree/host/merged.h"

#define LISTING_MOST MIB(512)

static int check_is_saved(const struct task *task, struct error *err)
{
	if (task_work(task) == WORK_UNSAVED && task_is_locked(task))
		return fail(err,
			    "%s is still running; wait for it or stop it, and meanwhile read "
			    "'cordon diff %s'",
			    task->name, task->name);
	if (task_work(task) == WORK_UNSAVED)
		return fail(err,
			    "the work of %s is not saved; 'cordon reap' tries to save it, and "
			    "'cordon cp %s:PATH DEST' takes files from it",
			    task->name, task->name);
	if (task_work(task) == WORK_PARTIAL)
		complain("not on the branch: %s; 'cordon cp' takes files from the task's folder",
			 task->record.error ?: "");
	return 0;
}

static int find_source(const struct task *task, const struct worktree *worktree,
		       struct review *review, const char **base, struct error *err)
{
	review->name = task->name;
	review->flags = worktree->flags;
	*base = worktree->base;
	/* If that was a linked worktree and is gone, the current one may do. */
	caller_move(worktree->source.top);
	TRY(worktree_check_source(worktree, err));
	TRY(repository_find(&review->source, err));
	if (!text_equal(review->source.common_dir, worktree->source.common_dir))
		return fail(err, "%s is gone; go to another checkout of %s", worktree->source.top,
			    worktree->source.common_dir);
	return 0;
}

static int find_running(const struct task *task, struct review *review, const char **base,
			struct error *err)
{
	const struct workspace_kind *kind = workspace_kind_of(task);
	struct worktree worktree;

	/* work_recall() says why one with no git directory has nothing to show. */
	if (!kind->recall || kind->recall(task, &worktree, err) <= 0)
		TRY(work_recall(task, &worktree, err));
	FOR_EACH_PART (part, &worktree)
		part->base = catch_up_base(task, part);
	TRY(find_source(task, &worktree, review, base, err));
	TRY(look_take(task, &worktree, &review->look, err));
	review->is_running = true;
	review->ref = worktree.branch;
	review->commit = review->look.commits.items[0];
	review->source.quarantine = look_source(&review->look.worktree).quarantine;
	return 0;
}

/* Returns 1 with its work, and 0 once it has ended. */
static int find_if_running(struct task *task, struct review *review, const char **base,
			   struct error *err)
{
	int is_running = task_await_running(task, err);

	if (is_running <= 0)
		return is_running;
	if (find_running(task, review, base, err) == 0)
		return 1;
	review_close(review);
	return err->code == ESRCH && task_await_running(task, IGNORED) == 0 ? 0 : -1;
}

static int find_by_task(const struct task *task, struct review *review, const char **base,
			struct error *err)
{
	struct worktree worktree;

	TRY(work_recall(task, &worktree, err));
	TRY(check_is_saved(task, err));
	review->ref = task->record.ref;
	TRY(find_source(task, &worktree, review, base, err));
	if (!review->ref)
		return 0;
	review->ref = branch_with_work(&worktree, review->ref);
	if (repository_resolve(&review->source, work_full_ref(review->ref), &review->commit, err) <
	    0)
		return fail(err, "%s is gone from %s; 'git branch %s %s' may bring it back",
			    review->ref, review->source.top, worktree.branch,
			    task->record.commit ?: "");
	return 0;
}

static int find_by_branch(struct review *review, struct error *err)
{
	review->ref = task_branch(review->name);
	if (repository_find(&review->source, err) < 0 ||
	    repository_resolve(&review->source, work_full_ref(review->ref), &review->commit, err) <
		    0)
		return fail(err,
			    "there is no task '%s', and no branch %s here; 'cordon ps --all' lists "
			    "the tasks",
			    review->name, review->ref);
	return 0;
}

static int find_work(struct review *review, bool to_merge, const char **base, struct error *err)
{
	autoclosetask struct task task = TASK_CLOSED;
	struct state state;

	if (!caller()->directory)
		return fail(err, "the current folder is gone; go to another");
	TRY(task_check_any_name(review->name, err));
	TRY(state_open(&state, err));
	if (task_find(&state, review->name, &task, err) < 0)
		return task.folder < 0 ? find_by_branch(review, err) : -1;

	int is_running = to_merge ? 0 : find_if_running(&task, review, base, err);

	TRY(is_running);
	review->leaks =
		(struct leak_notes){ .run_id = task.record.run_id, .sentences = task.record.leaks };
	if (is_running)
		return 0;
	if (task_has_worktree(&task) || !text_same(task.record.ref, task_branch(task.name)))
		return find_by_task(&task, review, base, err);
	/* It ran in place, and the checkout could not follow it. */
	review->name = task.name;
	caller_move(task.record.workspace ?: "");
	return find_by_branch(review, err);
}

int review_open(const char *name, bool to_merge, struct review *review, struct error *err)
{
	const struct repository *source = &review->source;
	const char *base = NULL;

	*review = (struct review){ .name = name };
	TRY(find_work(review, to_merge, &base, err));
	TRY(repository_resolve(source, NULL, &review->head, err));
	TRY(live_commits_check(review, to_merge, err));
	if (!review->commit)
		return 0;
	TRY(leak_notes_look_up(source, review->ref, review->commit, review->head, &review->leaks,
			       err));
	/*
	 * Not simply from the base: a task can name a later commit of the host's as a parent and
	 * leave its changes out, which a merge then undoes.
	 */
	TRY(changes_bases(source, review->commit,
			  CONCAT(ARGUMENTS(review->head), ARGUMENTS(to_merge ? NULL : base)),
			  &review->bases, err));
	/* Once it is merged, or if it cut its history off, only the journal knows where it began.
	 */
	if (!to_merge && base &&
	    (text_equal(review->bases.items[0], review->commit) ||
	     text_equal(review->bases.items[0], changes_empty_tree(source))))
		review->bases.items[0] = base;
	return changes_find(source, review->bases, review->commit, LISTING_MOST, review->flags,
			    &review->changes, err);
}

void review_close(struct review *review)
{
	look_end(&review->look);
	review->source.quarantine = NULL;
}

void review_name_flagged(const struct review *review)
{
	if (review->changes.flagged.count)
		complain("%s changes what agents, editors, shells, git or CI act on:", review->ref);
	FOR_EACH (path, review->changes.flagged)
		complain("  %s", *path);
}

void review_name_leaks(const struct review *review)
{
	if (review->leaks.sentences.count)
		complain("%s may hold a secret; replace that, or push none of these commits:",
			 review->ref);
	FOR_EACH (sentence, review->leaks.sentences)
		complain("  %s", *sentence);
	if (review->is_running)
		look_search(&review->look);
}
