/* Removing trees that a task has made. */
#pragma once

#include <stdbool.h>

/*
 * Removes `name` and everything below it, however deep and whatever its modes. It follows no link
 * and enters no other mount. A name that is already gone is no error. Returns -1 and sets errno.
 */
int remove_tree(int folder, const char *name);

/* Whether `name` is missing, or has only directories and empty files. It follows no link. */
bool tree_is_hollow(int folder, const char *name);
