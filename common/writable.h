/*
 * The host's paths that a task may have written to, now or at any time before:
 *
 *  - the state folder, which has the worktrees and the caches;
 *  - what is on record there. A path goes on record before a task can write to it, and stays, since
 *    what the task left there stays too;
 *  - any project's checkout, on record or not: a task's branch gets there by a plain git merge.
 */
#pragma once

#include "common/state.h"

/* For good. `path` has its links resolved. */
int writable_record(const struct state *state, const char *path, struct error *err);
/* For a checkout that is about to get a task's files. */
int writable_record_checkout(const char *top, struct error *err);
/* For this process alone. */
void writable_assume(const char *path);

/*
 * Why a task could have chosen what the absolute `path` leads to, as a clause that ends with the
 * fix; NULL if none could. Every folder and link on the way counts, and the end need not exist.
 */
const char *writable_reason(const char *path);
/* The entries of `folder`, which has no such reason, that have none either. */
strings writable_sift(const char *folder, bool *is_whole);
/* Changes whenever a path goes on record, so that answers can be kept until then. */
const char *writable_revision(void);
