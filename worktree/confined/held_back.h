/*
 * Confined: keeps unfiltered files out of the trees that cordon commits. The git that saves has no
 * filter, so a tree first gets such files as they are. Each is then cleaned, if its filter is lent
 * and works, or put back to what the parent has. The unfiltered blobs stay in the task's folder, as
 * nothing packed names them.
 */
#pragma once

#include "base/pool.h"

int held_back_filters(strings *filters, struct error *err);
/*
 * Replaces `*tree`, and overwrites the index. `held` gets the paths, but for copies that nobody has
 * edited. `parent` may be NULL.
 */
int held_back_from(const char **tree, const char *parent, strings *held, struct error *err);
