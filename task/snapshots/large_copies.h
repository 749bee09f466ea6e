/* --copy of a large folder: it is copied into a layer once, and again only when it has changed. */
#pragma once

#include "task/work/checkout.h"

enum { COPY_LAYERS_MOST = 4 };

/* Puts those of start->copies that are fit for it beneath the worktree, and holds their layers. */
int large_copies_share(const struct state *state, struct worktree *worktree,
		       struct checkout_start *start, struct error *err);
