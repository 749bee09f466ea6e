/* Whether a merge takes all of a task's work. */
#pragma once

#include "cli/review.h"
#include "task/record.h"
#include "worktree/worktree.h"

/* The task behind a review. If its folder is gone, only `worktree` is known, and that in part. */
struct merged_task {
	struct task_record record; /* without its JSON */
	const char *name;
	struct worktree worktree; /* its `run_id` is NULL if even that is unknown */
};

/* Before review_open(). It fails for a task that is running. */
int merged_task_find(const char *name, struct merged_task *found, struct error *err);
/* After it. `missing` gets a phrase for each part of the work that the review's commit lacks. */
int merged_task_compare(struct merged_task *task, const struct review *review, strings *missing,
			struct error *err);
