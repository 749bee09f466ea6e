/* Prepares a new private git directory for the files that a snapshot has put in its checkout. */
#pragma once

#include "task/work/checkout.h"

/* See worktree/host/given_paths.h. */
strings found_files_given(const struct checkout_start *start, const struct worktree *part);
/* Completes the order for that checkout. Returns 1 if it is whole as it is, and needs no job. */
int found_files_prepare(const struct checkout_start *start, struct git_order *order,
			struct error *err);
