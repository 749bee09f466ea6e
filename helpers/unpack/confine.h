/* Shuts the unpacker in, before it has read a byte of the image. */
#pragma once

#include "base/error.h"

/*
 * Afterwards `root` is the only file system that it can name, as "/", and it has no privilege.
 * `*source` is the file at `source_path`, or a read-only copy of that folder, which has no parent.
 */
int confine(const char *source_path, const char *root, int *source, struct error *err);
