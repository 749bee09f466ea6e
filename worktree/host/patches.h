/* On the host: telling that two commits make the same change, wherever in the files that is. */
#pragma once

#include "worktree/host/repository.h"

#include <jansson.h>

/*
 * A digest of each patch that is not empty, by commit; that of a merge is what it adds of its own.
 * Each of `commits` is one commit, or one and what stands for its parent. Returns NULL if git
 * fails.
 */
json_t *patches_digest(const struct repository *source, strings commits, strings paths,
		       int64_t time_limit);
