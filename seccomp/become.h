/* The last step behind the walls: load the user's profile, and become the command. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* A user's further filter, compiled (policy/plan/profile.h). Zeroed, it is none. */
struct profile {
	const char *program;
	size_t size;
};

/* Needs no_new_privs. */
int profile_load(struct profile profile, struct error *err);
/* Returns only if the command cannot be run, with the status for that. */
int command_become(const char *const *words);
