#pragma once

#include "common/state.h"

/* "last_pass", "troubles" and "overdue", as `cordon status --json` has them. */
json_t *status_of_reaper(const struct state *state);
