/* Writes the folders of worktree.h, from the snapshot of the source. It runs no git. */
#pragma once

#include "worktree/worktree.h"

/* A checkout is left empty. In place the index and operation are copied. Not for submodules. */
/* `given` is as in given_paths.h. */
int private_dir_create(const struct worktree *worktree, strings given, struct error *err);
/* Has the task's git ignore a path of the checkout. */
int private_dir_ignore(const struct worktree *worktree, const char *path, struct error *err);
/* Gives one a filter, for the task's git and for the save, whatever the checkout says. */
int private_dir_filter(const struct worktree *worktree, const char *path, const char *filter,
		       struct error *err);
/* As long as a filtered file has that content, it is the user's copy and no work of the task's. */
int private_dir_note_copy(const struct worktree *worktree, const char *path, const char *blob,
			  struct error *err);
/* Notes that it is as it began, once those of its submodules have been made in it. */
int private_dir_mark(const struct worktree *worktree, struct error *err);
/* Whether no file has been made, replaced or deleted there since. */
bool private_dir_is_untouched(const struct worktree *worktree);
/* Like private_dir_ignore(), with the lines of a file of ignore rules. */
int private_dir_add_rules(const struct worktree *worktree, const char *rules, struct error *err);
