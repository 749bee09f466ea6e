/* The closing lines of a run. */
#pragma once

#include "task/network/egress.h"
#include "worktree/host/refs.h"

/* The first few, with commas between them. */
const char *summary_list(strings items);
/* These two are for a worktree or one of its submodules. */
void summary_of_work(const struct worktree *part, const struct saved_work *saved);
void summary_of_flagged(const struct worktree *part, const struct saved_work *saved);
void summary_of_egress(const struct egress *egress);
