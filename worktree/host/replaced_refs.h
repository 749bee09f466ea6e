/*
 * On the host: a later run of a task can give a side ref's name, such as stash/0 or worktrees/fix,
 * to other work. Once the task has been slimmed, that ref is the only copy of the earlier work.
 */
#pragma once

#include "worktree/host/refs.h"

/* Before `refs` are written: keeps what they would cut off, as earlier/OBJECT. */
int replaced_refs_keep(const struct worktree *worktree, side_ref_list refs, struct error *err);
