/* The closing lines of a run. */
#pragma once

#include "launcher/egress_log.h"
#include "worktree/import.h"

void summary_of_work(const struct worktree *worktree, const struct saved_work *saved);
void summary_of_refusals(const struct egress_log *log);
