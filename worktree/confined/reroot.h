/*
 * Confined: a clone's own commits without the history that it fetched. That may be incomplete,
 * which the source could not take, or far larger than the source itself.
 */
#pragma once

#include "worktree/confined/packing.h"

/* Whether the repository is shallow or partial, or has over 64 MiB in packs. */
bool reroot_is_needed(const struct checkout *clone);
/*
 * Points own->refs at copies of their commits. The copies have the same files, messages and
 * authors, but each `fetched` commit that they build on has no parent.
 */
int reroot(struct packing *own, strings fetched, struct error *err);
