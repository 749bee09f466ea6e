/* A task's environment, built from nothing. */
#pragma once

#include "base/pool.h"

/* Only what says where things are: PATH, HOME and USER. */
strings environment_bare(const char *home, const char *user);
/* Those of the caller's variables whose `names` match, as for name_matches(). */
void environment_inherit(strings *environment, const char *names);
/* The caller's locale and time zone. */
void environment_add_locale(strings *environment);
/* Adds the terminal, the run id, and then `variables`. */
void environment_complete(strings *environment, const char *run_id, strings variables);
/* Sets "NAME=VALUE", in place of an earlier value. */
void environment_set(strings *environment, const char *variable);
/* The value, or NULL. */
const char *environment_get(strings environment, const char *name);
void environment_unset(strings *environment, const char *name);
void environment_add_proxy(strings *environment);
/* Sets the inner forms of some of the caller's variables, unless `given` has other values. */
void environment_translate(strings *environment, strings translated, strings given);
