#pragma once

#include "common/state.h"

/* As `cordon kill` does, but prints only its complaints. */
void kill_tasks(const struct state *state, strings names);
