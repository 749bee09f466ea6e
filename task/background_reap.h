/* Passes of the reaper that launches start, for a machine where nothing else does. */
#pragma once

#include "common/state.h"

enum { REAP_MINUTES = 5 };

/* In the state folder: {"ts", "tasks", "troubles", "by_launch", "realm"} of the last pass. */
#define LAST_PASS_FILE "reaper.json"

/* For a launch whose command has started. It does nothing if there was a pass lately. */
void background_reap(const struct state *state);
