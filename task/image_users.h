/* A container that has stopped holds no lock on its image, but its files are changes to that. */
#pragma once

#include "store/images/upkeep.h"

/* The caller must have no task open. */
int image_users_list(const struct state *state, image_users *users, struct error *err);
