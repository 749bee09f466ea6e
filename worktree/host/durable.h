/*
 * Puts saved work on the disk, so that the task's copy may be deleted.
 *
 * A file system writes a rename or a deletion long before the data of a new file. So a file is
 * synced before it gets its name, by git or by us, and then each directory that leads to it. git
 * syncs no directory, and before 2.36 no ref. syncfs() would wait for every other task's writes.
 */
#pragma once

#include "worktree/host/refs.h"

/* Syncs `path` and each directory above it, up to `top`. What does not exist is no error. */
int durable_path(const char *top, const char *path);
/* Syncs a directory with all that is in it. */
int durable_tree(const char *path);
/* The files that hold many refs each: packed-refs, and reftables. */
int durable_ref_tables(const struct repository *source, struct error *err);
/* The refs that the task's work went to, in any backend, and in place HEAD and the index. */
int durable_refs(const struct worktree *worktree, const struct saved_work *saved,
		 struct error *err);
