/* The snapshot of a task as it stands: a copy of its own folders, on the layers that it lies on. */
#pragma once

#include "store/snapshots/snapshot.h"
#include "task/record.h"

/*
 * `name` is NULL for a fork's, which goes with the reaper's next pass. A task that is running is
 * paused meanwhile. The snapshot is held.
 */
int snapshot_take(struct task *task, const char *name, struct snapshot_record *record,
		  struct error *err);
/* Drops it, and lets go of its commits in the source. */
int snapshot_remove(const struct state *state, const char *name, struct error *err);
