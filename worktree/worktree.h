/*
 * A task's worktree. In the task's folder there are:
 *
 *	worktree/	the checkout, or its changes (underlay.h); its .git is a file that names
 *			INNER_GIT, which the host lacks
 *	git/		the private git directory, which borrows objects (stores.h)
 *	origin/		how git/ began, out of the task's reach
 *
 * Git on the host never sees the first two. They are written and read by confined processes, and
 * the work is imported as one pack, which the host checks as it would anybody's push.
 *
 * A submodule is a worktree too, with a source of its own and a part of each of the three folders.
 * In place there is no worktree/, and the rest is the same.
 */
#pragma once

#include "common/flagged.h"
#include "mounts/plan.h"
#include "worktree/host/filters.h"
#include "worktree/host/leaks.h"
#include "worktree/host/negotiation.h"
#include "worktree/host/repository.h"
#include "worktree/in_place/operation.h"
#include "worktree/underlay.h"

#define INNER_GIT INNER_RUNTIME "/git"
#define INNER_OBJECTS INNER_RUNTIME "/objects"
/* Only the processes that check out and pack have these two. */
#define INNER_WORK INNER_RUNTIME "/work"
#define INNER_ORIGIN INNER_RUNTIME "/origin"

/* What is read from the source for a new private git directory. */
struct snapshot {
	const char *refs; /* in the format of packed-refs */
	strings settings;
	strings global_settings;
	bool has_lfs;
	strings withheld_filters; /* see drivers_withheld() */
	lent_filters lent_filters;
	struct operation operation; /* in place */
};

/* Which objects a task can read. */
enum lending {
	LEND_VIEW,   /* those that were reachable at its launch: see store/objects/view.h */
	LEND_SOURCE, /* all of the source's, by --all-objects */
	LEND_BOTH,   /* it was resumed with that option */
};

/* What the policy says that bears on the user's settings. */
struct git_terms {
	bool has_image;
	bool has_secrets;
	strings hidden; /* host paths */
};

struct worktree {
	struct repository source;
	enum lending lending;
	strings stores;	      /* mounted at worktree_inner_store() */
	const char *folder;   /* the task's */
	const char *run_id;   /* of the task's first run */
	const char *branch;   /* cordon/NAME */
	const char *base;     /* NULL in a repository with no commit; a rebase moves it (sync.h) */
	const char *previous; /* where an earlier run of the task left the branch, or NULL */
	bool yields_branch; /* if that exists, it takes another: a container's name is free again */
	bool named;	    /* by the user, who then gets the branch even if nothing changed */
	bool has_run;	    /* so its branch may exist */
	bool in_place;	    /* decides its kind; ask git_kind() for what follows from that */
	const char
		*head_ref; /* the branch that the user's HEAD was on, for `shares_head`; or NULL */
	struct flag_rules flags;
	struct git_terms terms;
	struct snapshot snapshot;
	sought_list sought; /* in its work, as that is imported */
	struct negotiation negotiation;
	struct underlay underlay;

	size_t number;	    /* of a submodule, from 1; else 0 */
	const char *module; /* below git/: "" or "/modules/NAME" */
	const char *place;  /* below the checkout: "" or "/PATH" */
	/* The outermost worktree has them all, each before those that are nested in it. */
	LIST(struct worktree) submodules;
};

/* How a private git directory relates to the user's repository. */
struct git_kind {
	bool has_own_files;  /* in worktree/; a git job sees them, and commits what is left */
	bool has_own_branch; /* it starts on `branch` */
	bool pins_base;	     /* by a ref, until the work is saved; else the user's HEAD holds it */
	bool shares_head;    /* it starts on the user's HEAD, which follows it at the end */
	bool shares_index;   /* it starts with a copy of the user's index, which follows likewise */
};

const struct git_kind *git_kind(const struct worktree *worktree);

/* Reads the source and changes nothing. Fails if the branch could not be made at the end. */
int worktree_survey(struct worktree *worktree, const char *from, struct error *err);
/* That check alone, by the source's `refs`. */
int worktree_check_branch(struct worktree *worktree, const char *refs, struct error *err);
/* Reads the snapshot of a source that is known, and learns its object format. */
int worktree_take_snapshot(struct worktree *worktree, struct error *err);
/* Gives it and its submodules their task, its `lending` and its `underlay`. */
void worktree_assign(struct worktree *worktree, const char *folder);
/* It and its submodules, by their numbers; NULL behind the last, and for no worktree. */
struct worktree *worktree_part(const struct worktree *worktree, size_t number);

/*
 * Whether it is of a further checkout (task/work/guarded.h). Its `place` is a slash and its whole
 * path, so that what follows the slash names any part.
 */
bool worktree_is_apart(const struct worktree *part);
/* "the submodule PATH", or the path of a further checkout. */
const char *worktree_part_name(const struct worktree *part);

/* The innermost of them whose source has that host path beneath its top, or NULL. */
const struct worktree *worktree_part_with(const struct worktree *worktree, const char *path);

#define FOR_EACH_PART(part, whole)                                                                \
	for (__auto_type part /* NOLINT(bugprone-macro-parentheses) */ = worktree_part(whole, 0); \
	     (part); (part) = worktree_part(whole, (part)->number + 1))

/* Its three folders, on the host. */
const char *worktree_checkout(const struct worktree *worktree);
const char *worktree_git_dir(const struct worktree *worktree);
const char *worktree_origin(const struct worktree *worktree);
/* Its checkout as the task sees it. These two return -1 and set errno. */
int worktree_open_stack(const struct worktree *worktree, struct stack *stack);
int worktree_open_file(const struct worktree *worktree, const char *path, int flags);
/* Where the source's objects are inside. git-lfs looks for its own beside them. */
const char *worktree_inner_store(const struct worktree *worktree, size_t index);
const char *worktree_inner_lfs_store(const struct worktree *worktree);

/* Keeps the base commits, its submodules' too, from a gc. */
int worktree_pin(const struct worktree *worktree, struct error *err);
int worktree_unpin(const struct worktree *worktree, struct error *err);
/* Below this the source holds the pin, and whatever is saved besides the branch. */
const char *worktree_ref_space(const struct worktree *worktree);
/* Fails if the source is gone, or another folder has taken its place. */
int worktree_check_source(const struct worktree *worktree, struct error *err);

/* For the task's journal, and back. */
json_t *worktree_fact(const struct worktree *worktree);
int worktree_from_fact(const json_t *fact, struct worktree *worktree, struct error *err);
