/*
 * Brings a task that has run, or is running, up to date with its source: the objects first, then
 * the record of what it was given (worktree/sync.h), and last, by a git job, its refs. So wherever
 * this is cut short, no ref lacks its objects, and none is taken for the task's work.
 */
#pragma once

#include "task/record.h"
#include "worktree/worktree.h"

struct caught_up {
	bool has_news;	      /* of refs, which it has told */
	const char *theirs;   /* the tip of the user's on its branch, if that is news to the task */
	bool is_taken;	      /* its HEAD has that */
	const char *previous; /* the last commit of that branch that it had, or NULL */
};

/* For a run that holds the task's lock. Only a signal makes it fail: the task can do without. */
int catch_up_resumed(const struct task *task, const struct worktree *worktree, struct error *err);
/* It leaves the files alone, and so `theirs` for the caller to take in, and then to conclude. */
int catch_up_running(const struct task *task, const struct worktree *worktree,
		     struct caught_up *result, struct error *err);
/* Notes and says what has become of `theirs`. */
void catch_up_conclude(const struct worktree *worktree, const struct caught_up *result);

/* Where the task's own work begins by now. It changes nothing, and the task may be running. */
const char *catch_up_base(const struct task *task, const struct worktree *part);
/* Before a save: moves its base and pin there, and learns what it has taken in of the user's. */
void catch_up_settle(struct task *task, struct worktree *worktree);
