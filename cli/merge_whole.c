#include "cli/merge_whole.h"

#include "base/say.h"
#include "base/text.h"
#include "common/patterns.h"
#include "task/summary.h"
#include "task/work/work.h"
#include "worktree/host/merged.h"
#include "worktree/host/refs.h"
#include "worktree/host/task_refs.h"
#include "worktree/host/upstreams.h"
#include "worktree/lists.h"

/* Each takes a few processes. Any beyond these count as left out. */
enum { COMPARED_MOST = 50 };

int merged_task_find(const char *name, struct merged_task *found, struct error *err)
{
	autoclosestate struct state state = { .folder = -1, .tasks = -1 };
	autoclosetask struct task task = TASK_CLOSED;

	*found = (struct merged_task){ 0 };
	TRY(state_open(&state, err));
	/* review_open() says what is wrong, unless the branch is enough. */
	if (task_find(&state, name, &task, IGNORED) < 0)
		return 0;
	if (!task_is_finished(&task) && task_is_locked(&task))
		return fail(err,
			    "%s is still running, so a merge would miss some of its work; 'cordon "
			    "wait %s' or 'cordon stop %s' first",
			    task.name, task.name, task.name);
	found->name = task.name;
	found->record = task.record;
	return task_has_worktree(&task) ? work_recall(&task, &found->worktree, err) : 0;
}

/* Whether it has a commit that `taken` has not even a copy of, and that the `others` lack. */
static bool has_more(const struct worktree *part, const char *commit, const char *taken,
		     const char *const *others)
{
	strings words =
		CONCAT(ARGUMENTS("rev-list", "--cherry-pick", "--right-only", "--no-merges",
				 taken ? pool_format("%s...%s", taken, commit) : commit, "--not"),
		       others);
	const char *found = repository_ask(&part->source, words.items);

	return !found || found[0];
}

static const char *parent_of(const struct worktree *part, const char *commit, int number)
{
	return repository_ask(&part->source, ARGUMENTS("rev-parse", "--verify",
						       pool_format("%s^%d", commit, number)));
}

/* As a stash that was applied and not dropped, or a branch that was picked from or squashed. */
static bool is_copied(const struct worktree *part, const char *name, const char *commit,
		      const char *taken)
{
	if (!taken)
		return false;
	if (text_after(name, "stash/")) {
		const char *untracked = parent_of(part, commit, 3);

		return branch_has_changes(part, taken, parent_of(part, commit, 1), commit) &&
		       (!untracked || branch_has_changes(part, taken, NULL, untracked));
	}
	return !has_more(part, commit, taken, NULL) ||
	       branch_has_changes(
		       part, taken,
		       repository_ask(&part->source, ARGUMENTS("merge-base", taken, commit)),
		       commit);
}

/* A later run has replaced the first three. A submodule's HEAD leaves a trail whenever it moves. */
static bool is_no_work(const struct worktree *part, const char *name)
{
	return name_matches(name, "base earlier/* *stash/staged") ||
	       (part->folder && text_equal(name, "head")) ||
	       (part->number && text_after(name, "detached/"));
}

/* Those of its side refs that neither `taken` nor any ref of the user's has. */
static int list_side_refs(const struct worktree *part, const char *taken, strings *refs,
			  struct error *err)
{
	const char *space = pool_format("%s/", worktree_ref_space(part));
	strings lines = { 0 };
	strings beyond = { 0 };
	size_t compared = 0;

	TRY(repository_lines(
		&part->source,
		ARGUMENTS("for-each-ref",
			  "--format=%(if)%(*objectname)%(then)%(*objectname)%(else)%(objectname)"
			  "%(end) %(refname)",
			  space),
		&lines, err));
	if (!lines.count)
		return 0;
	TRY(repository_list(
		refs_fed_git(part,
			     ARGUMENTS("rev-list", "--ignore-missing", "--stdin", "--not", "HEAD",
				       "--tags", USERS_BRANCHES),
			     list_excluding(strings_map(lines, first_word), list_of(taken)), NULL),
		'\n', &beyond, err));
	strings_sort_unique(&beyond);
	FOR_EACH (line, lines) {
		const char *commit = first_word(*line);
		const char *ref = *line + strlen(commit) + 1;
		const char *name = text_after(ref, space) ?: "";

		if (!strings_contain(beyond, commit) || is_no_work(part, name))
			continue;
		if (text_after(name, "nested/") || compared++ >= COMPARED_MOST ||
		    !is_copied(part, name, commit, taken))
			APPEND(*refs, ref);
	}
	return 0;
}

static int compare_side_refs(const struct worktree *part, const char *taken, strings *missing,
			     struct error *err)
{
	const char *nested = pool_format("%s/nested/", worktree_ref_space(part));
	strings refs = { 0 };

	TRY(list_side_refs(part, taken, &refs, err));

	strings own = strings_not_starting(refs, nested);

	if (own.count < refs.count)
		say("the history of the task's nested repositories is no part of this one, and "
		    "stays "
		    "under %s",
		    nested);
	if (own.count)
		APPEND(*missing, pool_format("what it left on other branches or in stashes%s: %s",
					     part->number ? pool_format(" of the submodule %s",
									part->place + 1)
							  : "",
					     summary_list(own)));
	return 0;
}

static int compare_submodule(const struct merged_task *task, const struct review *review,
			     const struct worktree *part, strings *missing, struct error *err)
{
	const char *linked = upstreams_recorded(&task->worktree, part, review->commit);

	if (worktree_check_source(part, IGNORED) < 0)
		return 0;
	FOR_EACH (saved, task->record.submodules)
		if (text_same(saved->path, part->place + 1) && saved->commit &&
		    has_more(part, saved->commit, linked, ARGUMENTS(part->base)))
			APPEND(*missing, pool_format("its commits in the submodule %s, on %s there",
						     saved->path, saved->ref));
	return compare_side_refs(part, linked, missing, err);
}

/* The work has gone beside the branch, and the user has committed to that. */
static void compare_branch(const struct merged_task *task, const struct review *review,
			   strings *missing)
{
	const struct worktree *worktree = &task->worktree;
	const char *tip = NULL;

	repository_resolve(&worktree->source, work_full_ref(worktree->branch), &tip, IGNORED);
	if (!text_same(review->ref, worktree->branch) && refs_users_tip(worktree, tip) &&
	    has_more(worktree, tip, review->commit,
		     CONCAT(ARGUMENTS(worktree->previous), ARGUMENTS(review->head)).items))
		APPEND(*missing,
		       pool_format("your commits on %s, which a resumed task takes in; or merge %s "
				   "into that branch",
				   worktree->branch, review->ref ?: "its work"));
}

/* To amend or rebase the branch is the user's review. To take it back to before the work is not. */
static void compare_last_save(const struct merged_task *task, const struct review *review,
			      strings *missing)
{
	const struct worktree *worktree = &task->worktree;
	const char *saved = task->record.commit;

	if (!saved || !review->commit || text_equal(saved, review->commit) ||
	    !has_more(worktree, saved, review->commit, ARGUMENTS(review->head)) ||
	    branch_is_merged(worktree, saved))
		return;
	if (has_more(worktree, review->commit, saved, ARGUMENTS(review->head)))
		say("%s has been rewritten since the task left it at %.12s", review->ref, saved);
	else
		APPEND(*missing,
		       pool_format("commits that %s has moved off; 'git branch -f %s %.12s' "
				   "brings them back",
				   review->ref, worktree->branch, saved));
}

int merged_task_compare(struct merged_task *task, const struct review *review, strings *missing,
			struct error *err)
{
	struct worktree *worktree = &task->worktree;

	if (!worktree->folder) {
		TRY(task_refs_recall(&review->source, review->ref, worktree, err));
		worktree->folder = NULL;
		return worktree->run_id ? compare_side_refs(worktree, review->commit, missing, err)
					: 0;
	}
	worktree->source = review->source;
	if (task->record.work == WORK_PARTIAL)
		APPEND(*missing,
		       pool_format("what could not be saved, which 'cordon cp %s:PATH DEST' "
				   "takes",
				   task->name));
	compare_branch(task, review, missing);
	compare_last_save(task, review, missing);
	FOR_EACH (part, worktree->submodules)
		TRY(compare_submodule(task, review, part, missing, err));
	return compare_side_refs(worktree, review->commit, missing, err);
}
