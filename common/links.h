/* Following symlinks one at a time. */
#pragma once

#include "base/pool.h"

#include <stdbool.h>

/*
 * A link on the way to `path` (absolute, but not tidied) that a task could have made to widen what
 * the next one is given, or NULL. Harmless are links that stay within their own folder, and those
 * in the system's folders, in `home` itself and above it.
 */
const char *path_stray_link(const char *path, const char *home);
/* The same, even if it stays within its folder. */
const char *path_loose_link(const char *path, const char *home);
/* Either, and the links within `trusted` are harmless too. */
const char *path_untrusted_link(const char *path, const char *home, bool stray, strings trusted);
