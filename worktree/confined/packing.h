/*
 * Confined: what has been found of a task's work so far, and the steps that add to it. pack.c takes
 * the main checkout, then further worktrees, then nested repositories. Each gives commits, which
 * become side refs, and a fate for each file that is in none. Last, one pack is made of it all.
 */
#pragma once

#include "worktree/confined/checkouts.h"
#include "worktree/confined/left.h"

enum { SIDE_REFS_MOST = 1000 };

struct trial;

/* A further worktree or a nested repository has one of its own for a while, with no order. */
struct packing {
	const struct git_order *order;
	const struct worktree *worktree;
	const char *parent; /* the commit that the task ended on */
	const char *head;
	const char *on; /* in place: the branch that it ended on, or NULL */
	const char *left_behind;
	const char *unfinished;
	strings named; /* in place: the objects that the state of the user's operation names */
	json_t *refs;
	bool has_too_many_refs;
	json_t *objects; /* further fields of the manifest, each an object to pack */

	left_list left;
	strings apart;	      /* sorted: the folders of further worktrees and of saved submodules */
	strings kept_off;     /* the paths that were ignored or held back so far */
	checkout_list nested; /* the repositories that were met so far */
	strings git_dirs;     /* those whose refs and index are saved */
	strings vanished;
};

void side_refs_keep(struct packing *packing, const char *name, const char *object);
/* Any text, such as a folder's name, as one part of a ref's name. */
const char *side_refs_word(const char *text);
bool side_refs_is_on_branch(const struct packing *packing, const char *object);

/*
 * These are for the checkout that is entered, once its head is known. The first keeps the refs
 * `below` that name which are not `known` as "OBJECT NAME". The second keeps commits that no ref
 * names. The third does both, for the main checkout.
 */
int side_refs_of_repository(struct packing *packing, const char *below, strings known,
			    struct error *err);
int side_refs_of_checkout(struct packing *packing, const struct checkout *checkout,
			  struct error *err);
int side_refs_find(struct packing *packing, const struct checkout *checkout, struct error *err);

/* Before the main checkout is saved, which is to leave their folders alone. */
checkout_list further_find(struct packing *packing);
/* One that cannot be saved gets a finding, and costs the others nothing. */
void further_save(struct packing *packing, checkout_list worktrees);

/*
 * Enters a checkout besides the main one, and commits what is uncommitted there. `own` gets its
 * HEAD as the parent, that commit or else the parent as the head, and any "stash/staged".
 */
int further_commit(struct packing *packing, struct checkout *checkout, struct packing *own,
		   struct error *err);
/*
 * Saves the repositories in packing->nested, those in the home, and any that they hold in turn. One
 * that cannot be saved gets a finding, and costs the others nothing.
 */
void nested_save(struct packing *packing);
/*
 * For a git directory whose refs and index are saved. `apart` is sorted, and has the git
 * directories within it that get findings of their own.
 */
void git_dir_sort(const char *git_dir, strings apart, left_list *left);

int describe_in_place(struct packing *packing, const struct checkout *own, struct error *err);
/* Writes every object that the head, the refs and the further fields need. */
int pack_write(struct packing *packing, int pack, struct error *err);
/* For work that the host would refuse. Fails if the head is lost and no ancestor can replace it. */
int salvage(struct packing *packing, struct trial *trial, struct error *err);
