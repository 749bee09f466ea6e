/*
 * A look at the work of a task that is running: the commit that a save would give now.
 *
 * A git job makes it as for a save, but has the task's files and git directory read-only, and
 * writes to a scratch folder. The task is not paused, and cannot tell. The pack gets the checks of
 * a save, and stays in quarantine, where only cordon's own git finds it. So no ref or object of the
 * source changes, unless look_keep() is called.
 */
#pragma once

#include "task/record.h"
#include "worktree/worktree.h"

struct look {
	struct worktree worktree;   /* the task's, but for the `run_id` of each part */
	LIST(const char *) commits; /* by the parts' numbers; NULL for one that has none */
	const char *scratch;
	strings secrets;       /* the names of all that the task has had */
	sought_list sought;    /* those whose values could be had */
	struct error unsought; /* why the others could not */
	int lock;	       /* on that folder */
	pid_t sweeper;	       /* clears up if cordon is killed; 0 if there is no look */
};

/* `worktree` is the task's. The error's code is ESRCH if the task has ended meanwhile. */
int look_take(const struct task *task, const struct worktree *worktree, struct look *look,
	      struct error *err);
/* The repository of that part, with a git that can read the look's objects. */
struct repository look_source(const struct worktree *part);
/* Moves the objects into the source. They are safe from a gc until look_end(). */
int look_keep(struct look *look, struct error *err);
/* Warns of the task's secrets in the work. Its LFS files are reached only after look_keep(). */
void look_search(const struct look *look);
/* Also for one that is zeroed, or has failed. */
void look_end(struct look *look);
