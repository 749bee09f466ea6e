/*
 * Confined: what has been found of a task's work so far, and the steps that add to it. pack.c takes
 * the main checkout, then further worktrees, then nested repositories. Each gives commits, which
 * become side refs, and a fate for each file that is in none. Last, one pack is made of it all.
 */
#pragma once

#include "worktree/confined/checkouts.h"
#include "worktree/confined/left.h"

#define WHOLE_SCOPE ":/"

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

struct leftovers {
	const char *tree;
	bool are_none; /* it is the tree of the commit that the checkout ended on */
	/* The rest are sorted paths, relative to the checkout. */
	strings files; /* in the tree, or held back from it; on layers, those that were touched */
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

/*
 * With a copy of the task's index and its `entries` from ls-files --stage -v. Has git
 * forget the times of those that it is right to doubt. Only the main checkout has a stamp.
 */
int racy_settle(strings entries, bool is_main, struct error *err);
/* After that, and again whenever git has written the index: has it trust the times of the rest. */
void racy_reassure(void);
/*
 * git keeps to the pathspecs of `scope`, and out of the `spared` folders, which each end with a
 * slash. `stale` gets the paths, in order, that the index then has with other contents than the
 * file.
 */
int adding_all(strings scope, strings spared, strings *stale, struct error *err);
int adding_list_untracked(strings scope, strings *paths, struct error *err);

/*
 * For the checkout that is entered. It notes the fate of all that is not in the tree, and the
 * repositories that it meets, in `packing`.
 */
int compare_checkout(struct packing *packing, const struct checkout *checkout,
		     const struct leftovers *leftovers, struct error *err);
/* Only looks for repositories, in a folder that is kept. Returns whether it holds any file. */
bool compare_search(struct packing *packing, const char *folder);

/* By the log of a checkout's HEAD. Each is a sorted list of commits, which may have been pruned
 * since. */
struct reflog {
	strings all;
	strings made;	/* there, and not fetched */
	strings left;	/* made, and then left with no branch on them */
	strings cloned; /* what a clone began with */
};

/* For the checkout that is entered. Without a log, all are empty. */
struct reflog reflog_read(const struct checkout *checkout, const struct repository *source);
/*
 * The objects that fetches into these git directories have named, sorted. What the records do not
 * show to be fetched counts as made. A task that forges them can lose only work of its own, and
 * only such as the host would refuse.
 */
strings reflog_fetched_tips(const struct repository *source, strings git_dirs);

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
/* Whether the repository is shallow or partial, or has over 64 MiB in packs. */
bool reroot_is_needed(const struct checkout *clone);
/*
 * Points own->refs at copies of their commits. The copies have the same files, messages and
 * authors, but each `fetched` commit that they build on has no parent.
 */
int reroot(struct packing *own, strings fetched, struct error *err);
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
