/* On the host: what the user has done with a task's branch since its work was imported. */
#pragma once

#include "worktree/worktree.h"

/* For git rev-list. A task's branch that has been pushed is not merged by that. */
#define USERS_BRANCHES "--exclude=cordon/*", "--branches", "--exclude=*/cordon/*", "--remotes"
#define COMMITS_MOST "--max-count=1000"

enum branch_state {
	BRANCH_HOLDS_WORK, /* it is at the task's commit, or has gone on from there */
	BRANCH_MOVED_OFF,  /* by a reset or a rebase */
	BRANCH_DELETED,
	BRANCH_SOURCE_GONE,
};

/* `ref` is in full, and `commit` is what the task put there. `tip` gets where it is now, or NULL.
 */
int branch_look_up(const struct worktree *worktree, const char *ref, const char *commit,
		   enum branch_state *state, const char **tip, struct error *err);
/*
 * Whether a branch that is no task's has that commit, or its changes: after a squash, a rebase or a
 * cherry-pick too. If git cannot tell, it has not.
 */
bool branch_is_merged(const struct worktree *worktree, const char *commit);
/* Whether the history of `tip` has the changes from `fork` to `commit`. NULL is for a root. */
bool branch_has_changes(const struct worktree *worktree, const char *tip, const char *fork,
			const char *commit);

struct squash {
	const char *of; /* the task's commit */
	const char *made;
};

/*
 * Notes that `squash` has all that `commit` brings, which their patches may not show. One that is
 * yet to be committed is given as "PARENT TIME", with the author's time that it will have.
 */
void branch_note_squash(const struct worktree *worktree, const char *commit, const char *squash);
/* The last that was noted for `commit`, wherever that is by now; or NULL. */
const char *branch_squash_of(const struct worktree *worktree, const char *commit);
/* The last such squash that is in the history of the revisions `into`; zeroed if there is none. */
struct squash branch_last_squash(const struct worktree *worktree, const char *const *into);
/* `ref` as the journal has it; or the task's branch, if the user has since merged `ref` into that.
 */
const char *branch_with_work(const struct worktree *worktree, const char *ref);
/* A text that stays the same for as long as both answers do, for `ref`. NULL if git fails. */
const char *branch_stamp(const struct worktree *worktree, const char *ref);
