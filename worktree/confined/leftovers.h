/* Confined: turns the files that a task left in a checkout into a tree. */
#pragma once

#include "worktree/confined/packing.h"

struct leftovers {
	const char *tree;
	bool are_none; /* it is the tree of the commit that the checkout ended on */
	/* The rest are sorted paths, relative to the checkout. */
	strings files; /* in the tree, or held back from it */
	strings links; /* to submodules */
	strings stale; /* files that git could not add, and of which the tree has an older version
			*/
	strings stripped; /* see refilter.h */
	strings held;	  /* likewise */
};

/*
 * For the checkout that is entered; of one that has no folder, the index is all there is. `own`
 * has the commit that it ended on as its parent. It gets "stash/staged" if the index has a version
 * of some file that is nowhere else.
 */
int leftovers_gather(const struct packing *packing, const struct checkout *checkout,
		     struct packing *own, struct leftovers *leftovers, struct error *err);
/* On top of packing->parent. `other` is a second parent, or NULL; `what` ends the message. */
int leftovers_commit(const struct packing *packing, const char *tree, const char *other,
		     const char *what, const char **commit, struct error *err);
/* An index file as a tree; NULL if it is missing or broken, or in the middle of a merge. */
const char *leftovers_of_index(const char *path);
