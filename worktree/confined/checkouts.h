/*
 * Confined: the checkouts that a task can leave. Besides its main one there are further worktrees
 * and nested repositories. Git never sees the git directory of any of them, only a clean stand-in
 * with the same refs and the settings that the task began with. So no filter, hook or stale lock
 * that the task left behind can run, or keep its work from being saved.
 */
#pragma once

#include "worktree/git_order.h"

/* Who else answers for a checkout's files. */
enum checkout_place {
	CHECKOUT_APART,	    /* nobody */
	CHECKOUT_IN_TREE,   /* the checkout around it, which took them for its own */
	CHECKOUT_IN_OUTPUT, /* it lies in a folder that is kept, and so does its .git */
};

/* Paths are as the job sees them. */
struct checkout {
	const char *folder;	/* NULL if there are no files to save */
	const char *git_dir;	/* with its HEAD and index */
	const char *common_dir; /* with its refs and objects */
	enum checkout_place place;
	bool is_main;
	const char
		*linked;  /* of a submodule that the source lacks: what the base has there, or "" */
	strings excluded; /* those of these paths that lie in its folder count as ignored */
	bool passes_over_reftable;

	/* Once it has been entered. */
	const char *stand_in;
	bool has_reftable;
};

typedef LIST(struct checkout) checkout_list;

/* Every confined git from now on works on this one. New objects always go to INNER_GIT. */
int checkout_enter(struct checkout *checkout, const struct worktree *worktree, struct error *err);
/* The branch that the entered checkout is on, as "refs/..."; NULL if its HEAD is detached. */
const char *checkout_branch(const struct checkout *checkout);

/* Where the job would have what the task knew as `path`; NULL for a place that it lacks. */
const char *checkout_path_here(const char *path, const struct git_order *order);
/* Fills in the git directories of `folder`; false if its .git leads to no repository. */
bool checkout_at(const char *folder, const struct git_order *order, struct checkout *checkout);
/* The same from the other end, for one of INNER_GIT/worktrees. `named` is where the task had it. */
struct checkout checkout_of_worktree(const char *git_dir, const struct git_order *order,
				     const char **named);
