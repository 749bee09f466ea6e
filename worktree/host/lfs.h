/*
 * Git LFS. A task borrows objects as it does git's, and the new ones are imported by their
 * hashes. git-lfs itself never runs on the host.
 */
#pragma once

#include "worktree/worktree.h"

/* In bytes. git-lfs takes nothing longer for a pointer. */
enum { LFS_POINTER_MOST = 1024, LFS_NAME_DIGITS = 64 };

/* Where the object `name` is in a folder of LFS objects. */
const char *lfs_path(const char *folder, const char *name);
/* Whether the user has git-lfs and has switched it on. It needs the snapshot. */
bool lfs_is_set_up(const struct worktree *worktree);
/* The source's folder of LFS objects, or NULL. */
const char *lfs_store(const struct repository *source);
/* In origin/: a file that names the store's folder of LFS objects, which it thereby keeps. */
#define LFS_HOLD "lfs-hold"
/* The folder of LFS objects that the task borrows, or NULL. */
const char *lfs_lent(const struct worktree *part);
/* Fails if one could not be taken; the others are. */
int lfs_import(const struct worktree *worktree, struct error *err);
/* The file in the source that an object is copied to first. */
const char *lfs_draft(const struct worktree *worktree);
