/*
 * The command line. Every process can read another's in /proc, and a task's init is a fork of the
 * supervisor. So cordon works on a copy, which leaves init free to overwrite the original.
 */
#pragma once

#include "base/pool.h"

/* In main(), first of all. Returns the copy. */
strings arguments_adopt(int count, char **words);
strings arguments_all(void);
/* Overwrites a secret, and if it is part of an argument, what /proc shows of it too. */
void arguments_wipe(const char *text);
