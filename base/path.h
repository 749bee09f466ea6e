/* Paths as text. Except where it says so, a path is absolute and has no "//", "." or "..". */
#pragma once

#include "base/pool.h"

#include <stdbool.h>

/* The rest of `path` below `folder`: "" for the folder itself, "/x" beneath it, NULL elsewhere. */
const char *path_below(const char *path, const char *folder);
bool path_within(const char *path, const char *folder);
bool path_beneath(const char *path, const char *folder);
bool path_within_any(const char *path, strings folders);
bool path_holds_any(const char *folder, strings paths);
/*
 * Where `path` is once the folder `from` has been moved to `to`; NULL if it is not within `from`.
 */
const char *path_moved(const char *path, const char *from, const char *to);
const char *path_join(const char *folder, const char *name);
const char *path_parent(const char *path);
const char *path_name(const char *path);
/* The number of its slashes. It takes any path. */
size_t path_depth(const char *path);
/* Makes any path absolute against `base` and tidies it, without asking the file system. */
const char *path_tidy(const char *path, const char *base);

/* These do ask the file system, and return NULL with errno set. */
const char *path_resolve(const char *path);
/* As much of it as exists is resolved, and the rest is kept. It does not fail. */
const char *path_resolve_start(const char *path);
/* The nearest folder at or above `folder` that has a .git, or NULL. */
const char *checkout_around(const char *folder);
/* The first executable file of that name in the absolute entries of a PATH. */
const char *path_find_program(const char *name, const char *search_path);
