/* Imports the work in a task's private git directory into the source, its submodules' first. */
#pragma once

#include "task/record.h"
#include "worktree/host/refs.h"

enum attempt {
	ATTEMPT_FIRST,	 /* none of this run's work is on a branch yet */
	ATTEMPT_AGAIN,	 /* some is, and the branch moves on if there is more */
	ATTEMPT_COMPARE, /* all was; the branch is the user's now, and what is new gets a side ref
			  */
};

struct import {
	enum attempt attempt;
	json_t *findings;	       /* the caller's; see task/work/fates.h */
	LIST(struct saved_work) parts; /* by their numbers */
	strings to_retry;	       /* for the record */
	strings outside;	       /* further worktrees that were not in the task's folder */
};

/* Fails if that of the outermost worktree cannot be saved; a submodule's is then left behind. */
int import_work(const struct task *task, const struct worktree *worktree, struct import *import,
		struct error *err);
/* Whether the task's folder has a checkout of that part. */
bool import_has_files(const struct worktree *part);
bool import_is_news(const struct import *import);
/* For the journal and the audit log. */
struct task_record import_note(const struct task *task, const struct worktree *worktree,
			       const struct import *import);
/* Learns from the task's record where an earlier run left the branches. */
void import_recall(const struct task *task, struct worktree *worktree);
void import_tell(const struct worktree *worktree, const struct import *import);
