/* Confined: what a checkout does about the files that a snapshot has put in its folder. */
#pragma once

#include "worktree/git_order.h"

/*
 * Brings the index's times up to date with files that are copies. Where git would store a file
 * otherwise than it is committed, as with line ends under a later rule, it is not taken for
 * changed.
 */
int found_files_refresh(struct error *err);

struct file_version {
	const char *path;
	const char *digest;
	struct timespec modified;
};

typedef LIST(struct file_version) file_versions;

/* Before those files are written anew, and after: returns, sorted, the ones that are as they were.
 */
file_versions found_files_remember(strings paths);
strings found_files_restore_times(file_versions before);

/* Tells the host which of the `changed` files, which are now the commit's again, a set-up had. */
int found_files_restored(const struct git_order *order, strings changed, struct error *err);
/* Once the index is the commit's: deletes the untracked files, or lists them. */
int found_files_settle(const struct git_order *order, struct error *err);
