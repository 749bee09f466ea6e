/*
 * The branches that `cordon checkout` makes for a running task. The task's own cannot serve: its
 * save moves that, and would have to go elsewhere if it were checked out. A detached HEAD would let
 * git drop what the user commits there.
 *
 * Each is named cordon/NAME@COMMIT, after the commit that it began at. So the name alone tells
 * which commits on it are the user's.
 */
#pragma once

#include "worktree/host/repository.h"

struct live_branch {
	const char *name;
	const char *start;
	const char *tip;
	const char *checkout; /* "" for none */
};

typedef LIST(struct live_branch) live_branches;

/* `task` can be a pattern. */
int live_branches_list(const struct repository *source, const char *task, live_branches *branches,
		       struct error *err);
/* A name that is free. */
const char *live_branch_name(const struct repository *source, const char *task, const char *commit);
/* Whether one of the task's is checked out in that folder. */
bool live_branch_is_in(const struct repository *source, const char *task, const char *top);
/* Deletes those that the user has not moved, and no longer has checked out. `task` can be "*". */
void live_branches_tidy(const struct repository *source, const char *task);
