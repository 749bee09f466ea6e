/* Confined: what a checkout does about the files that it found, and that its commit has not. */
#pragma once

#include "worktree/git_order.h"

/* Tells the host which of the `changed` files, which are now the commit's again, a set-up had. */
int found_files_restored(const struct git_order *order, strings changed, struct error *err);
/* Once the index is the commit's: deletes the untracked files, or lists them. */
int found_files_settle(const struct git_order *order, struct error *err);
