/* Confined: what the log of a checkout's HEAD tells of the commits that it was on. */
#pragma once

#include "worktree/confined/checkouts.h"

/* Each is a sorted list of commits, which may have been pruned since. */
struct reflog {
	strings all;
	strings made;	/* there, and not fetched */
	strings left;	/* made, and then left with no branch on them */
	strings cloned; /* what a clone began with */
};

/* Whether an entry with that subject is of a commit that was made there. */
bool reflog_is_making(const char *subject);
/* For the checkout that is entered. Without a log, all are empty. */
struct reflog reflog_read(const struct checkout *checkout, const struct repository *source);
