/*
 * A task's worktree. In the task's folder there are:
 *
 *	worktree/	the checkout; its .git is a file that names INNER_GIT, which the host lacks
 *	git/		the private git directory, which borrows the source's objects
 *	origin/		how git/ began, out of the task's reach
 *
 * Git on the host never sees the first two. They are filled and read by confined processes, and
 * the work comes home as one pack, which the host checks as it would a stranger's push.
 */
#pragma once

#include "core/json.h"
#include "mounts/plan.h"
#include "worktree/repository.h"

#define INNER_GIT INNER_RUNTIME "/git"
#define INNER_OBJECTS INNER_RUNTIME "/objects"
/* Only the processes that check out and pack have these two. */
#define INNER_WORK INNER_RUNTIME "/work"
#define INNER_ORIGIN INNER_RUNTIME "/origin"

struct worktree {
	struct repository source;
	strings stores;	      /* mounted at INNER_OBJECTS/0, /1 and so on */
	const char *folder;   /* the task's */
	const char *run_id;   /* of the task's first run */
	const char *branch;   /* cordon/NAME */
	const char *base;     /* NULL in a repository with no commit */
	const char *previous; /* where an earlier run of the task left the branch, or NULL */
	bool named;	      /* by the user, who then gets the branch even if nothing changed */
	const char *refs; /* the source's, in the format of packed-refs; only until it is created */
};

/* Reads the source and changes nothing. Fails if the branch could not be made at the end. */
int worktree_survey(struct worktree *worktree, const char *from, struct error *err);
/* Pins the base commit against gc, and writes the three folders, with the checkout still empty. */
int worktree_create(const struct worktree *worktree, struct error *err);
int worktree_pin(const struct worktree *worktree, struct error *err);
int worktree_unpin(const struct worktree *worktree, struct error *err);
/* Below this the source holds the pin, and whatever is saved besides the branch. */
const char *worktree_ref_space(const struct worktree *worktree);
/* Fails if the source is gone, or another folder has taken its place. */
int worktree_check_source(const struct worktree *worktree, struct error *err);

/* For the task's journal, and back. */
json_t *worktree_fact(const struct worktree *worktree);
int worktree_from_fact(const json_t *fact, struct worktree *worktree, struct error *err);
