/* Keeps a git from running the hooks in its settings, which core.hooksPath does not reach. */
#pragma once

#include "base/pool.h"

#include <stdbool.h>

/* The variable that the options for `settings` refer to. */
#define HOOKS_OFF_VARIABLE "CORDON_FALSE=false"

/* Whether git's `command` changes no ref, index or file, and so has no hook. */
bool hooks_are_out_of_reach(const char *command);
/* Options for git, given the settings that it will read, each as "KEY\nVALUE". */
strings hooks_off(strings settings);
