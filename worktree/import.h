/* On the host: takes a task's pack and manifest, both hostile, into the source repository. */
#pragma once

#include "worktree/worktree.h"

struct saved_work {
	const char *commit; /* NULL if there is none */
	const char *ref;    /* where it is; NULL if nothing changed and no branch was wanted */
	bool displaced;	    /* the branch was taken meanwhile, so `ref` is another */
	int64_t commits;
	int64_t files;
	bool leftovers;		 /* the last commit is what was left uncommitted */
	size_t side_refs;	 /* below worktree_ref_space() */
	const char *left_behind; /* what only the task's folder has, or NULL */
};

/*
 * A pack that is refused leaves nothing in the source. Importing the same work again is harmless.
 */
int worktree_import(const struct worktree *worktree, int pack, json_t *manifest,
		    struct saved_work *saved, struct error *err);
