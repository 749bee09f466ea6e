/*
 * What a task is given beyond the refs: the objects of an index that it carries in, and of a merge
 * or rebase under way. They go to its own view and never to a layer, so no later task has them.
 */
#pragma once

#include "store/objects/repo_store.h"

/* For --dirty. Each entry is "MODE OBJECT\tPATH". */
int staged_lend_entries(const struct state *state, const struct worktree *part, strings entries,
			struct error *err);
/* In place: for the index in `git_dir`, where no task has been, and the snapshot's operation. */
int staged_lend_checkout(const struct state *state, const struct worktree *part,
			 const char *git_dir, struct error *err);
