/*
 * Confined: keeps the files that need a withheld filter out of the trees that cordon commits.
 * The git that saves has no such filter, so a tree first gets them as they are. They are then put
 * back to what the parent has; their blobs stay in the task's folder, as nothing packed names them.
 */
#pragma once

#include "core/error.h"
#include "core/pool.h"

/* In origin/: the names of the withheld filters, one a line. */
#define WITHHELD_FILTERS "withheld-filters"

/*
 * Replaces `*tree`, and overwrites the index. `held` gets the paths, but for copies that nobody has
 * edited. `parent` may be NULL.
 */
int held_back_from(const char **tree, const char *parent, strings *held, struct error *err);
/* For the user, of at least one path. */
const char *held_back_describe(strings held);
