/*
 * --setup: finds the snapshot that a run is to start from, or has it made.
 *
 * The set-up is a run of its own, in a child of the supervisor: a task with its own walls, probes
 * and records, in a plain checkout. Its work is never saved. If it succeeds, its folders are moved
 * into a layer; otherwise they are deleted, by the reaper if need be.
 */
#pragma once

#include "store/snapshots/snapshot.h"
#include "task/run.h"

struct setup_order {
	struct snapshot_record record; /* with its name and its empty layer */
};

/* The snapshot is held. `worktree` has been surveyed. */
int setup_provide(struct run *run, const struct worktree *worktree, struct snapshot_record *record,
		  struct error *err);

extern const struct workspace_kind workspace_for_setup;
