/* Whether tasks can lie on a snapshot's layers here, or need a copy of them. */
#pragma once

#include "common/state.h"

/* Mounts one as a task would, in the new folder `scratch`, which it removes. */
int overlay_try(const char *scratch, struct error *err);
/* The same for the state folder. A yes is remembered until the next boot. */
bool overlay_is_possible(const struct state *state);
