/* The last step behind the walls: load the user's profile, and become the command. */
#pragma once

#include "base/error.h"

/*
 * As argv[0], it has cordon or cordon-probe do nothing but command_become() with the other
 * arguments.
 */
#define COMMAND_COPY "cordon: about to run"

/* `program` is from profile_compile(). Needs no_new_privs. */
int profile_load(const char *program, struct error *err);
/* Returns only if the command cannot be run, with the status for that. */
int command_become(const char *profile, const char *const *words);
