/*
 * Tasks in place whose workspaces overlap. Until one has been swept, whatever has come into its
 * workspace may be its own work, so another must not take that for the user's.
 *
 * The state folder's in-place/ has a link from the run id of each such task to its name.
 */
#pragma once

#include "task/record.h"
#include "worktree/in_place/protection.h"

typedef LIST(struct protection) neighbours;

/* Once its journal has its protection, and before its command starts. */
int neighbours_join(const struct task *task, struct error *err);
void neighbours_leave(const struct task *task);
/* Adds those around or within `top`, but for `self`, whose journal must not be opened again. */
void neighbours_find(const struct state *state, const char *top, const char *self,
		     neighbours *found);
/* Whether one of them could have made what is at the host's `path`, against its own policy. */
bool neighbours_doubt(neighbours others, const char *path);
