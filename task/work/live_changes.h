/*
 * About how many files a running task has changed, with no git in its repository and no file of
 * its opened: those whose change time is after its start and that the source does not ignore, the
 * tracked ones that are missing, and what its earlier runs changed.
 */
#pragma once

#include "worktree/worktree.h"

struct live_changes {
	int64_t files;	/* -1 if that could not be told by the deadline */
	int64_t latest; /* when the last file changed, since 1970; 0 if none has */
};

struct live_changes live_changes_estimate(const struct worktree *worktree, int64_t deadline);
