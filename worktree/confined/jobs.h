/* What cordon-git-job does for each kind of order. */
#pragma once

#include "worktree/git_order.h"

/* For GIT_JOB_REFRESH too. */
int confined_check_out(const struct git_order *order, struct error *err);
int confined_fork(const struct git_order *order, struct error *err);
int confined_sync(const struct git_order *order, struct error *err);
int confined_find_base(const struct git_order *order, struct error *err);
int confined_run_driver(const struct git_order *order, int outcomes, struct error *err);

/*
 * Commits what was left uncommitted, writes every new object to `pack`, and prints a manifest:
 *
 *	{"head": COMMIT or null, "refs": {NAME: OBJECT}, "commits": N, "files": N,
 *	 "leftovers": BOOL, "left": [FINDING], "vanished": [BYTES], "left_behind": TEXT or null}
 *
 * common/fate.h describes "left". "vanished" has the further worktrees that lay outside the task's
 * folder, such as in /tmp, so that only their HEAD and index could be saved.
 *
 * In place nothing is committed, and each of these is there that applies: "on", the branch that
 * HEAD names; "first_tip", where the first branch is if that is another; "began" and "staged", the
 * index as a tree then and now, and "began_1" to "staged_3" its conflicts; "unfinished", the merge
 * or the like that it is in the middle of; "named", a list of the objects in the state of that.
 */
int confined_pack(const struct git_order *order, int pack, struct error *err);
/* The same for "head" alone, in place too. "left" has only the files that the head lacks. */
int confined_look(const struct git_order *order, int pack, struct error *err);
