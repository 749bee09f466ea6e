/* Tells whether anything in a folder has changed, without reading a file. */
#pragma once

#include "base/pool.h"

#include <stdint.h>
#include <time.h>

struct tree_stamp {
	const char *digest;
	int64_t entries, bytes;
	struct timespec newest; /* the latest time of a modification */
	int64_t changed;	/* the latest change time, in nanoseconds */
};

/*
 * By what lstat says of each entry. A change in the very tick of `changed` would not show, so let
 * that pass before the folder is copied. One that cannot be listed gives a digest like no other.
 */
struct tree_stamp tree_stamp(const char *path);
