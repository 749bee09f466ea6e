/*
 * The store of snapshots, `snapshots/` in the state folder:
 *
 *	NAME.json	a snapshot's record; its time is that of its last use
 *	layers/ID/	a layer, which has:
 *	  worktree/, and any of home/ and root/: what it adds to the layers beneath it
 *	  git/, origin/: of a task's snapshot, that task's private git directory
 *	  start/N.NAME: of a set-up, the index and lists (worktree/git_order.h) of each part
 *	  copies.N: of a --copy, its stamps (worktree/host/copies.h)
 *
 * A layer is on the disk before a record names it, and never changes after that. It stays for as
 * long as a record or a task's journal names it, or a process holds it; task/snapshots/collect.h
 * deletes the rest, which includes whatever a crash left half made.
 *
 * A name of the user's is that of a task. The others are KIND@KEY-RANDOM, where the key stands for
 * all that the snapshot depends on.
 */
#pragma once

#include "common/state.h"
#include "worktree/underlay.h"

#define LAYER_START "start"

enum snapshot_kind { SNAPSHOT_NAMED = 1, SNAPSHOT_SETUP, SNAPSHOT_COPY, SNAPSHOT_FORK };

struct snapshot_record {
	const char *name;
	enum snapshot_kind kind;
	const char *created;
	int64_t used;  /* since 1970 */
	int64_t bytes; /* of its top layer */
	strings layers;
	int64_t work_layers; /* the first so many of them, which tasks made */
	const char *image;   /* the digest of the one that its layers have changes to, or NULL */
	json_t *worktree;    /* worktree_fact() of what it was made from; lasts as the pool does */
	const char *about;   /* for people: the task, the command or the paths */
	const char *stamp;   /* of what it is a copy of */
	const char *default_branch; /* of a set-up: the one that had its commit, or NULL */
	int64_t began;		    /* of a set-up: by file_clock(), before its checkout */
	strings caches;		    /* of a set-up: the names of those that it had */
	strings sought, leaks;	    /* of a task, as in its record */
};

typedef LIST(struct snapshot_record) snapshot_records;

const char *snapshot_kind_name(enum snapshot_kind kind);
/* What the names of that kind and key start with, and a new one. */
const char *snapshot_prefix(enum snapshot_kind kind, const char *key);
const char *snapshot_new_name(enum snapshot_kind kind, const char *key);

/* `err->code` is ENOENT if there is none. */
int snapshot_read(const struct state *state, const char *name, struct snapshot_record *record,
		  struct error *err);
/* The names that start with `prefix`, sorted. */
strings snapshot_names(const struct state *state, const char *prefix);
/* Those of them that can be read, the latest made first. */
snapshot_records snapshots_read(const struct state *state, const char *prefix);
int snapshot_check_is_free(const struct state *state, const char *name, struct error *err);
/* Syncs its top layer, and then writes the record. Fails if the name is taken. */
int snapshot_publish(const struct state *state, struct snapshot_record *record, struct error *err);
/* Its layers stay for the tasks that lie on them. */
int snapshot_drop(const struct state *state, const char *name, struct error *err);
/* Drops the set-ups that had a cache of that name, and may have installed what was in it. */
void snapshots_drop_with_cache(const struct state *state, const char *cache);

/* Holds its layers and notes the use. It returns false if the snapshot is gone by now. */
bool snapshot_hold(const struct state *state, const struct snapshot_record *record);
bool layers_hold(const struct state *state, strings ids);
/* A named snapshot that has changes to that image, and so is of no use without it; or NULL. */
const char *snapshot_on_image(const struct state *state, const char *digest);
/* Makes an empty layer, which is held. Returns its id, or NULL. */
const char *layer_begin(const struct state *state, struct error *err);
const char *layer_path(const struct state *state, const char *id);
const char *layer_start_file(const char *layer, size_t part, const char *name);
/* For one that no record names. */
void layer_abandon(const struct state *state, const char *id);
/* Lets go of all that this process holds. */
void layers_release(void);
/* Keeps every other process from holding it. Returns a descriptor to close, or -1. */
int layer_seize(const struct state *state, const char *id);

/* Waits until no other process is at work on `key`. Returns a descriptor to close, or -1. */
int snapshot_take_turn(const struct state *state, const char *key, const char *waiting,
		       struct error *err);
