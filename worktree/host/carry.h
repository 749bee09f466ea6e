/* What the source's checkout has and its commit has not: uncommitted changes, and ignored files. */
#pragma once

#include "worktree/worktree.h"

#include <time.h>

/* Paths are relative to the checkout. */
struct dirt {
	strings staged;	   /* as "MODE OBJECT\tPATH" */
	strings removed;   /* every file that differs from the commit's */
	strings copied;	   /* those of them that exist */
	strings nested;	   /* repositories that git does not track */
	strings filtered;  /* left out, as they need a withheld filter */
	strings to_filter; /* those of the copied that need a lent one */
	size_t count;
};

/* As git status has it. Without `whole`, an untracked folder is one path. */
int carry_list(const struct worktree *part, bool whole, strings withheld, struct dirt *dirt,
	       struct error *err);
/* Into a worktree that has been checked out, and that no task has had yet. */
int carry_dirt(const struct worktree *part, const struct dirt *dirt, strings withheld,
	       struct error *err);

/* For --copy, whose paths are the host's. */

int carry_check(const struct worktree *worktree, const char *path, strings withheld,
		struct error *err);
/* What the source's git ignores among them; sorted. A folder ends with a slash. */
int carry_list_ignored(const struct worktree *worktree, strings paths, strings *ignored,
		       struct error *err);
/* Whether all of it is, by that list. */
bool carry_is_ignored(const char *path, strings ignored);
/*
 * Into the worktree or, for a folder, into the empty worktree of a `layer` unless that is NULL.
 * Unless `newest` is NULL its times are kept, and that is raised to the latest.
 */
int carry_path(const struct worktree *worktree, const char *path, const char *layer,
	       strings withheld, struct timespec *newest, struct error *err);
/* Once they are there: has the task's git ignore and filter them as the source's does. */
int carry_rules(const struct worktree *worktree, strings paths, strings ignored, struct error *err);
