/*
 * Removing large trees without making anybody wait. A command deletes its first few thousand files
 * on the spot. A folder that would take it past those is renamed into trash/ in the state folder,
 * which frees its name in one step, and a process of its own deletes it there.
 *
 * Whatever is in trash/ is to go, so a kill or a power cut leaves nothing to undo: the reaper
 * deletes the rest. Whoever empties the folder holds a lock on it.
 */
#pragma once

#include "common/state.h"

#include <stdint.h>

#define TRASH_FOLDER "trash"

/* remove_tree(), for something within the state folder. Returns -1 and sets errno. */
int trash_remove(const struct state *state, int folder, const char *name);
/* From now on this process deletes everything on the spot, as it needs the room. */
void trash_bypass(void);
/* Waits up to `patience` milliseconds for another process that is at it, and else leaves it be. */
int trash_empty(const struct state *state, int64_t patience, struct error *err);
/* Starts a process for that, unless there is one or nothing to delete. */
void trash_empty_later(const struct state *state);
