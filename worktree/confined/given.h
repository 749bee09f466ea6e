/*
 * Confined: tells what a task was given by a snapshot, and has left alone, from its own files. On
 * an overlay the upper folder says that, so saving need not look at the rest.
 */
#pragma once

#include "worktree/git_order.h"

void given_begin(const struct git_order *order);
/* For a path within INNER_WORK or INNER_HOME, and all that is beneath it. */
bool given_is_untouched(const char *path);
/* The same, where that also means that the file is as it was checked out, or is no work. */
bool given_is_no_work(const char *path);
/* The same for a path relative to INNER_WORK. It is quick for many that come in order. */
bool given_entry_is_no_work(const char *path);
/*
 * Where the main checkout's index differs from the commit that the task began on, which it returns.
 * NULL if the upper folder cannot tell the rest of the changes.
 */
const char *given_list_staged(strings *paths);
/*
 * Pathspecs for those and for what the upper folder has, so that all else is no work. `entries` are
 * the index's. Returns false if there are too many.
 */
bool given_list_changes(strings entries, strings staged, strings *pathspecs);
