/* The commit that ends `cordon merge --squash`, and a merge of what a task did after one. */
#pragma once

#include "cli/review.h"
#include "worktree/host/merged.h"

/* From the task's commits, but for those that the `earlier` squash has. */
const char *squash_message(const struct review *review, struct squash earlier);
/* Commits what git has staged. Returns 0 if that is nothing, and else 1. */
int squash_commit(const struct review *review, const char *message, bool is_signed,
		  const char *cordon, struct error *err);
/*
 * git does not know what a squash has brought. It would merge from the old base, meet the task's
 * own changes as conflicts, and miss what the task has since taken back. So the review gets a
 * commit that joins the squash and the task's commit, with only the later changes on top of the
 * former.
 */
int squash_go_on(struct review *review, struct squash earlier, struct error *err);
/* After a conflict. Returns how branch_note_squash() is to know the user's commit, or NULL. */
const char *squash_leave_to_user(const struct review *review, const char *message);
