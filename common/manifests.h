/* The files that say what a project depends on: lock files, manifests and versions of tools. */
#pragma once

#include <stdbool.h>

/* For name_matches(), with a file's name at any depth. */
extern const char manifest_names[];

/* Those, and the few that only their folder tells apart, such as .cargo/config. For any path. */
bool is_manifest(const char *path);
