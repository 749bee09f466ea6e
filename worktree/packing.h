/* Confined: what has been found of a task's work so far, on its way into the pack. */
#pragma once

#include "worktree/checkouts.h"
#include "worktree/left.h"

struct packing {
	const struct errand *errand;
	const struct worktree *worktree;
	const char *parent; /* the commit that the task ended on */
	const char *head;
	const char *on; /* in place: the branch that it ended on, or NULL */
	const char *left_behind;
	const char *unfinished;
	strings named; /* in place: the objects that the state of the user's operation names */
	json_t *refs;
	json_t *objects; /* further fields of the manifest, each an object to pack */

	left_list left;
	strings apart;	      /* sorted: the folders of further worktrees and of saved submodules */
	checkout_list nested; /* the repositories that were met so far */
	strings git_dirs;     /* those whose refs and index are saved */
	strings vanished;
};

void side_refs_keep(struct packing *packing, const char *name, const char *object);
/* Keeps all that the task made besides its head, once that is known. */
int side_refs_find(struct packing *packing, struct error *err);
/* Writes every object that the head, the refs and the further fields need. */
int pack_write(struct packing *packing, int pack, struct error *err);
