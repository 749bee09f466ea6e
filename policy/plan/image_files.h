/*
 * Looks into an image's root from the host. The root is hostile: its links are followed as they
 * would be inside, and never lead out of it.
 */
#pragma once

#include "base/pool.h"

#include <stdbool.h>

/*
 * Where `path` leads; what does not exist is taken as spelled. No link is followed in the folders
 * `covered`, which something else will lie over. NULL past 40 links or 128 names, as in a loop.
 */
const char *image_follow(const char *root, const char *path, strings covered);
bool image_has_folder(const char *root, const char *path);
/* "" for anything but a regular file of at most 4 MiB. */
const char *image_read(const char *root, const char *path);
