/* The reaper's part: deletes the stores, and the parts of stores, that are of no more use. */
#pragma once

#include "core/state.h"

#include <stdbool.h>

/* `has_expired` judges the time of a store's last launch. One that is locked waits for the next
 * pass. */
void stores_collect(const struct state *state, bool (*has_expired)(int64_t calendar));
