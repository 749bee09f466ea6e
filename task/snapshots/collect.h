/* Deletes what the store of snapshots no longer needs. */
#pragma once

#include "common/state.h"

/* Drops the snapshots that cordon made for itself and that have served their time. */
void snapshots_expire(const struct state *state);
/*
 * Deletes each layer that no snapshot or task lies on, and no process holds. The caller must not
 * have a task's lock, since this reads every journal.
 */
void layers_collect(const struct state *state);
