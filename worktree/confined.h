/*
 * The work on a worktree that is done inside a sandbox of its own, with no network: the worktree
 * is at INNER_WORK, and what git finds there can harm nothing else.
 */
#pragma once

#include "worktree/worktree.h"

/*
 * Fills the checkout, and makes `subfolder` ("" or "/a/b") if the commit lacks it. Tracked files
 * within the host paths `hidden` are marked, so that git does not take their covers for changes.
 */
int confined_check_out(const struct worktree *worktree, const char *subfolder, strings hidden,
		       struct error *err);

/*
 * Commits what was left uncommitted, writes every new object to `pack`, and prints a manifest:
 *
 *	{"head": COMMIT or null, "refs": {NAME: OBJECT}, "commits": N, "files": N,
 *	 "leftovers": BOOL, "left_behind": TEXT or null}
 *
 * The commit is dated `ended`, so that packing again after a crash gives the same one.
 */
int confined_pack(const struct worktree *worktree, int64_t ended, int pack, struct error *err);
