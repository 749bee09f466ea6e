/*
 * A checkout's list of the ignored files that a new worktree needs, in the syntax of .gitignore.
 * It can hand a task any secret of the checkout, so it is trusted as cordon.ini is (layers.h). It
 * restricts nothing, so a run goes on without one that has changed.
 */
#pragma once

#include "policy/parser.h"

#define WORKTREE_INCLUDE ".worktreeinclude"

/* What a line of it is to `cordon policy`. It is no option of `cordon run`. */
extern const struct option worktree_include_line;

/* The one at the top of the current checkout, even if it is trusted and gone; or NULL. */
const char *worktree_include_find(void);
int worktree_include_load(const char *path, const char **text, struct error *err);
int worktree_include_take(struct policy_parser *parser, const char *path, const char *text,
			  struct error *err);
/* All three, if it is trusted as it is now. */
int worktree_include_read(struct policy_parser *parser, struct error *err);
