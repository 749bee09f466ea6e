/* The reaper's part: deletes the stores, and the parts of stores, that are of no more use. */
#pragma once

#include "common/state.h"

/* One that is locked, or cannot be deleted, waits for the next pass. */
void stores_collect(const struct state *state);
