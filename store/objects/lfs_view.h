/*
 * The Git LFS objects that a task may read: those that a pointer in its view names.
 *
 * There may be too many to link for each task, so tasks share a generation. That is the folder
 * lfs-N in the store, with hard links to the source's objects, or else copies:
 *
 *	objects/	what tasks borrow. It gains objects, and loses none while a task holds it.
 *	hold		each such task has a hard link to this in its origin/ folder
 *	contents	which packs it is of, which objects they name, and which of those it lacks
 *
 * When an object has become unreachable, later tasks get a new generation without it. The symlink
 * lfs-latest names the present one.
 */
#pragma once

#include "store/objects/layers.h"

#define LFS_PREFIX "lfs-"

/* Under the lock, for `layers` that are open. It does nothing if the source has no LFS objects. */
int lfs_view_lend(const struct repo_store *store, const struct layers *layers, struct error *err);
/* Copies those that a pack of one task's own names to that task's git directory. */
int lfs_view_add(const struct repo_store *store, const char *pack_name, struct error *err);
/*
 * After lfs_view_lend(), for a task that already had the folder `lent`, or NULL: copies what only a
 * later generation has to its git directory.
 */
int lfs_view_top_up(const struct repo_store *store, const char *lent, struct error *err);
/* Under the lock: deletes older generations that no task holds. Returns whether any is held. */
bool lfs_view_sweep(const struct repo_store *store);
