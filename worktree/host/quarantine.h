/* On the host: a directory in the source where a pack lies, unseen by git, until it is accepted. */
#pragma once

#include "worktree/worktree.h"

#define PACK_LIMIT "--max-input-size=17179869184" /* 16 GiB */

const char *quarantine_path(const struct worktree *worktree);
/* Makes it anew, empty. */
int quarantine_open(const struct worktree *worktree, struct error *err);
/* For a git that is to write there. It reads the source's objects too. */
const char *const *quarantine_variables(const struct worktree *worktree);
/* Moves its packs among the source's. With source.syncs they are then on the disk. */
int quarantine_release(const struct worktree *worktree, struct error *err);
void quarantine_clear(const struct worktree *worktree);
/* In a partial clone, a sound tree may name blobs that the remote has promised and never sent. */
bool quarantine_allows_promises(const struct repository *source);
/* Any empty object folder that borrows from `alternates`. */
int quarantine_make(const struct repository *source, const char *path, const char *alternates,
		    struct error *err);
