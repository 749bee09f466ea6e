/* On the host: the refs that a task has left in its source and submodules, and their deletion. */
#pragma once

#include "worktree/worktree.h"

enum ref_role {
	REF_BRANCH,	      /* its work; among the side refs if the name was taken */
	REF_SUBMODULE_BRANCH, /* which that work's commits point into */
	REF_SIDE,	      /* a stash, another branch, a nested repository */
	REF_SUPERSEDED,	      /* what a later run has rewritten */
};

struct task_ref {
	const struct worktree *part;
	const char *name; /* in full */
	const char *object;
	enum ref_role role;
	bool is_merged;
	bool is_checked_out; /* or is being rebased or bisected */
};

typedef LIST(struct task_ref) task_refs;

/*
 * A part's branch counts only if it has a `previous`, as it may else be somebody else's. `merged`
 * is a commit that the caller has just merged, or NULL. A source that is gone has no refs.
 */
int task_refs_find(const struct worktree *worktree, const char *merged, task_refs *refs,
		   struct error *err);
/* For people: a branch by its short name, and with the submodule that it is in. */
const char *task_ref_shown(const struct task_ref *ref);
/* Fails if one has moved since it was found, and then leaves all of that repository's. */
int task_refs_delete(const struct worktree *worktree, task_refs refs, struct error *err);

/*
 * For a branch whose task is gone: as much of its worktree as task_refs_find() needs. Returns 0 if
 * there is no such branch. Its `run_id` is NULL unless the reflog shows that cordon made it.
 */
int task_refs_recall(const struct repository *source, const char *branch, struct worktree *worktree,
		     struct error *err);
