/*
 * The workspace of --in-place: the current checkout, or folder. This asks no git, for speed and
 * because an earlier task may have written anything here, a .git of its own making included.
 */
#pragma once

#include "core/pool.h"

struct in_place {
	const char *top;
	strings git_paths; /* its .git, and whatever that leads to; none for a plain folder */
	/* The git directory elsewhere that a .git file leads to, if that one owns up to it. */
	const char *outer_git_dir;
};

/* The nearest folder at or above `folder` that has a .git, or NULL. */
const char *checkout_around(const char *folder);
int in_place_find(struct in_place *place, struct error *err);
