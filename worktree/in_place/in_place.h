/*
 * The workspace of --in-place: the current checkout, or folder. This asks no git, because
 * an earlier task may have written anything here, a .git of its own making included.
 */
#pragma once

#include "base/pool.h"

#include <stdbool.h>

struct in_place {
	const char *top;
	strings git_paths; /* its .git, and whatever that leads to; none for a plain folder */
	/* The git directory elsewhere that a .git file leads to, if that one owns up to it. */
	const char *outer_git_dir;
	/* Its repository, if that lies in it or owns up to it; else NULL. */
	const char *git_dir;
	const char *common_dir;
	/* Of --guarded-bind, sorted: the task has these paths of it, and only by their grants. */
	strings mounted;

	/* A run adds these. */
	struct worktree *git;	   /* NULL where the task gets no private git directory */
	struct worktree *surveyed; /* the same, but also there if git could read the repository */
	bool all_objects;
	struct protection *protection;
	struct git_covers *covers;
};

/* Where the .git of `top` leads, with no check that it may; NULL for nowhere. */
const char *checkout_git_dir(const char *top);
/* The git directory outside `top` that its .git leads to, if that one owns up to it; else NULL. */
const char *checkout_outer_git_dir(const char *top);
int in_place_find(struct in_place *place, struct error *err);
/* For a `top` that is known. */
void in_place_at(struct in_place *place, const char *top, bool is_checkout);
/* The innermost checkout around a real path that no task made, and that is no home; or NULL. */
const char *checkout_of_user(const char *path);
/* The user's homes that lie within the folder. */
strings homes_within(const char *folder);
/* Whether `folder` is the checkout `top`, or git tracks something in it. This one does ask git. */
bool checkout_tracks(const char *top, const char *folder);
