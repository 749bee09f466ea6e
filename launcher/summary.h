/* The closing lines of a run. */
#pragma once

#include "launcher/egress.h"
#include "worktree/import.h"

void summary_of_work(const struct worktree *worktree, const struct saved_work *saved);
void summary_of_flagged(const struct worktree *worktree, const struct saved_work *saved);
void summary_of_egress(const struct egress *egress);
