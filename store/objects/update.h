/* Brings a store's layers in line with the refs that a task starts with. */
#pragma once

#include "store/objects/layers.h"

/* Before the next two. */
void update_survey(struct repo_store *store);
/* Whether they have just what this task may read. It starts no process, and needs no lock. */
bool update_is_needless(const struct repo_store *store, const struct layers *layers);
/* Under the lock. It leaves `layers` open. */
int update_store(const struct repo_store *store, struct layers *layers, struct error *err);
/* Whether the source may lack objects that its refs reach. */
bool source_is_partial(const struct worktree *part);
