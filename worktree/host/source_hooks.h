/*
 * The source's own hooks, for the task's git. Each run decides anew: with --hooks they are copied
 * into origin/hooks/, which the task sees read-only, and the private git directory's configuration
 * includes a file there. cordon's own git never runs any.
 */
#pragma once

#include "worktree/host/refs.h"

#define INNER_HOOKS INNER_RUNTIME "/hooks"

/*
 * Lends them if they are `wanted`, and else notes whether a commit would have run one. No copy is
 * made of what is `withheld`. In worktree mode the checkout must be there.
 */
int source_hooks_prepare(const struct worktree *worktree, bool wanted, strings withheld,
			 struct error *err);
/* The folder to show at INNER_HOOKS, or NULL. */
const char *source_hooks_folder(const struct worktree *worktree);
/* The setting, as "KEY\nVALUE", by which a private git directory finds them. */
const char *source_hooks_setting(const struct worktree *part);
/* Says so if the run has committed without them. `saved` has an item for each part. */
void source_hooks_tell(const struct worktree *worktree, const struct saved_work *saved);
