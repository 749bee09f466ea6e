/* Confined: what git's own records tell of where a task's commits came from. */
#pragma once

#include "worktree/confined/checkouts.h"

/* By the log of a checkout's HEAD. Each is a sorted list of commits, which may have been pruned
 * since. */
struct reflog {
	strings all;
	strings made;	/* there, and not fetched */
	strings left;	/* made, and then left with no branch on them */
	strings cloned; /* what a clone began with */
};

/* For the checkout that is entered. Without a log, all are empty. */
struct reflog reflog_read(const struct checkout *checkout, const struct repository *source);
/*
 * The objects that fetches into these git directories have named, sorted. What the records do not
 * show to be fetched counts as made. A task that forges them can lose only work of its own, and
 * only such as the host would refuse.
 */
strings reflog_fetched_tips(const struct repository *source, strings git_dirs);
