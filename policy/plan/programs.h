/* Telling a program from the data beside it. */
#pragma once

#include "base/pool.h"

#include <stdbool.h>
#include <sys/stat.h>

enum { PROGRAMS_MOST = 20000 };

/* An executable or a script with a #! line, or by its name a library. `about` is its lstat. */
bool is_program(int folder, const char *name, const struct stat *about);
/* The sorted names of those in a folder, and of its links, which show nothing by themselves. */
strings programs_in(const char *folder);
