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
 * Pathspecs, in the main checkout, outside which all is no work and the index, with these
 * `entries`, is as it began. Returns false if there are too many, or there is no telling.
 */
bool given_list_changes(strings entries, strings *pathspecs);
