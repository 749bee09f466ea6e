/*
 * When a merge fails, git resets the checkout and applies a stash of it. That loses edits to
 * assume-unchanged files, and rewrites staged ones that have a filter. So cordon looks first.
 */
#pragma once

#include "worktree/host/replay.h"

/* Each list is sorted. A file counts as edited while its clean filter has not answered. */
struct uncommitted {
	strings staged;
	strings overwritten;	   /* edited, and changed by the merge */
	strings assumed_unchanged; /* and edited */
};

/* What merging could cost. `head` may be NULL; `changed` is sorted. */
int uncommitted_find(const struct replay *replay, const char *head, strings changed,
		     struct uncommitted *found, struct error *err);
/* Fails if that is anything. */
int uncommitted_refuse(const struct repository *source, const struct uncommitted *found,
		       struct error *err);
