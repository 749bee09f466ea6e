/*
 * When a merge fails, git resets the checkout and applies a stash of it. That loses edits to
 * assume-unchanged files and, with filters off, rewrites staged ones. So cordon looks first.
 */
#pragma once

#include "worktree/repository.h"

/* Fails if merging could cost uncommitted work. `head` may be NULL; `changed` is sorted. */
int uncommitted_check(const struct repository *source, const char *head, strings changed,
		      struct error *err);
