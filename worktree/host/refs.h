/* On the host: the source's refs, for work whose objects have been imported. */
#pragma once

#include "base/clock.h"
#include "worktree/worktree.h"

/* For each git that looks at a task's objects. */
#define CHECK_WAIT MINUTES(30)

struct tree_change {
	const char *from; /* NULL for nothing */
	const char *to;
};

struct saved_work {
	const char *commit; /* NULL if there is none */
	const char *ref;    /* where it is; NULL if nothing changed and no branch was wanted */
	bool displaced;	    /* the branch was taken meanwhile, so `ref` is another */
	int64_t commits;
	int64_t files;
	bool leftovers;		 /* the last commit is what was left uncommitted */
	size_t side_refs;	 /* below worktree_ref_space() */
	const char *left_behind; /* what only the task's folder has, or NULL */
	bool synced;		 /* there was something new, and it is on the disk */
	/* In place: */
	const char *not_followed; /* why HEAD and the index were left as they are, or NULL */
	const char *stale_index;  /* why HEAD has moved and the index has not, or NULL */
	bool switched;		  /* HEAD names `ref` now, which it did not */
	const char *first_tip;	  /* where the first branch has moved, if HEAD has left it */
	const char *unfinished;	  /* the merge or the like that the task ended in, or NULL */
	bool stashed;
	strings contested;   /* paths that the user staged too, and has the last word on */
	bool staged;	     /* the index has followed */
	const char *ended;   /* the user's merge or the like, if the task brought it to an end */
	const char *goes_on; /* the same, if it did not */
	strings moved;	     /* further refs that went along */
	/* What else was imported that the user's git may check out. */
	LIST(struct tree_change) to_review;
};

struct side_ref {
	const char *name; /* as the task has it, so any bytes */
	const char *object;
};

typedef LIST(struct side_ref) side_ref_list;

/* git for the source, with `lines` as its input. */
struct program refs_fed_git(const struct worktree *worktree, const char *const *arguments,
			    strings lines, const char *const *variables);
/* Fails unless `newer` has `older` in its history. */
int refs_check_ancestor(const struct worktree *worktree, const char *older, const char *newer,
			struct error *err);
bool refs_is_at(const struct worktree *worktree, const char *ref, const char *commit);
/* Commands for git update-ref --stdin, which take effect all or none. */
int refs_update(const struct worktree *worktree, strings updates, struct error *err);
/* Below worktree_ref_space(). One whose name cannot be used there is kept as other/OBJECT. */
int refs_keep(const struct worktree *worktree, side_ref_list refs, struct error *err);
/* Before that: keeps what `refs` would cut off, as earlier/OBJECT. */
int refs_keep_replaced(const struct worktree *worktree, side_ref_list refs, struct error *err);
/* Sets or deletes the ref that keeps the base from a gc. */
int refs_pin(const struct worktree *worktree, bool pinned, struct error *err);
/* Lets HEAD name that branch, and touches no file. */
int refs_switch(const struct worktree *worktree, const char *branch, struct error *err);
/* Makes the ref, or finds it at that commit already. */
int refs_create(const struct worktree *worktree, const char *ref, const char *commit,
		struct error *err);
/* By compare-and-swap. A commit that thereby leaves the ref gets a side ref of its own. */
int refs_move(const struct worktree *worktree, const char *ref, const char *from, const char *to,
	      struct saved_work *saved, struct error *err);
/* The commands for that, to go with others. `from` is NULL or all zeros for a ref that is new. */
void refs_add_move(const struct worktree *worktree, const char *ref, const char *from,
		   const char *to, struct saved_work *saved, strings *updates);
/* Whether a branch that is no task's has that commit. It may be NULL. */
bool refs_is_merged(const struct worktree *worktree, const char *commit);
/* In any checkout of the source. */
bool refs_is_checked_out(const struct worktree *worktree, const char *branch);
/* `tip`, that of the task's branch or NULL, if it has commits that no save put there; else NULL. */
const char *refs_users_tip(const struct worktree *worktree, const char *tip);
/* Puts `saved->commit` on the task's branch, or failing that among its side refs. */
int refs_place_head(const struct worktree *worktree, struct saved_work *saved, struct error *err);
