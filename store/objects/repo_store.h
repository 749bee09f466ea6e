/*
 * A repository's store: copies of the objects that its branches, tags and remotes reach, so that a
 * task need not see the source's own, among which are stashes and whatever was taken back.
 *
 * It is the folder objects/HASH in the state folder:
 *
 *	lock		held to change anything here; its time is that of the last launch
 *	layers		which packs there are, and what each was made from (layers.h)
 *	pack-*		those packs
 *	index-*		for each checkout, a symlink whose text names the pack of what it has staged
 *	lfs-*		Git LFS objects (lfs_view.h)
 *
 * No task sees the store. It gets hard links to the packs that it may read, in its origin/ folder
 * (view.h). So the store can be changed or deleted at any time, and one that is damaged is made
 * anew from the source.
 *
 *	update.c	brings the layers in line with the refs
 *	packer.c	has git list and pack the source's objects
 *	staged.c	the objects of a carried index, and of a merge or rebase under way
 */
#pragma once

#include "common/state.h"
#include "worktree/worktree.h"

#define STORES_FOLDER "objects"
#define STORE_LOCK "lock"
#define STAGED_PREFIX "index-"

struct repo_store {
	const struct worktree *part; /* whose source it is of */
	const char *path;
	/* From update_survey(): the source's file of that name, and a digest of it and the refs. */
	const char *shallow;
	const char *refs_digest;
	int lock; /* -1 unless it is held */
};

#define autounlock __attribute__((cleanup(repo_store_unlock)))

/* It may not exist yet. */
struct repo_store repo_store_of(const struct state *state, const struct worktree *part);
/* Makes it if need be, and waits for any other launch that is changing it. It may be held already.
 */
int repo_store_lock(struct repo_store *store, struct error *err);
void repo_store_unlock(struct repo_store *store);
/* Under the lock: deletes the packs that nothing names any more, and what a kill has left. */
void repo_store_sweep(const struct repo_store *store, strings layer_packs);
/*
 * The reaper's part: deletes the stores, and the parts of stores, that are of no more use. One that
 * is locked, or cannot be deleted, waits for the next pass.
 */
void stores_collect(const struct state *state);
/* Whatever its age, unless a launch is at it or a task has its LFS objects. Returns whether. */
bool repo_store_remove(const char *path, bool dry);
/* A short name for a text of any length. */
const char *repo_store_digest(const char *text);
