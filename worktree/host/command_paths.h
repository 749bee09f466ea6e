/* The files that a shell command in git's settings runs, as far as its words tell. */
#pragma once

#include "base/pool.h"

/* For a command that starts in `top`. They are absolute, but not tidied, and need not exist. */
strings command_paths(const char *command, const char *top, const char *home);
