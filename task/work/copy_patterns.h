/* Turns what --copy and .worktreeinclude ask for into paths of the source's checkout. */
#pragma once

#include "policy/policy.h"
#include "worktree/worktree.h"

bool copy_is_asked(const struct workspace_policy *asked);
/*
 * The host paths to copy, literal ones too: sorted, and none within another. For a task that has
 * run before, a pattern need not match.
 */
int copy_patterns_expand(const struct worktree *worktree, const struct workspace_policy *asked,
			 strings withheld, strings *paths, struct error *err);
