/* What --copy put into a checkout, so that the save can tell whether the task has edited it. */
#pragma once

#include "worktree/worktree.h"

/*
 * On the host, once all the host `paths` are copied and before any task has had the worktree. With
 * a `layer`, the copies and the record are there, for each task on it to take.
 */
int copies_record(const struct worktree *worktree, strings paths, const char *layer,
		  struct error *err);
int copies_take_record(const struct worktree *worktree, const char *layer, struct error *err);

/* The rest is confined, and takes paths within INNER_WORK. */
bool copies_include(const char *file);
bool copies_lie_in(const char *folder);
bool copy_is_unedited(const char *file);
