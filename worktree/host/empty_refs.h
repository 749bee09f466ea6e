/*
 * Ref files of cordon's own that a power cut left with a name and no content. One is enough to
 * make git gc and git fetch fail, and git refuses to update or delete it. A running git never
 * shows such a file, since it fills a lock file and renames that.
 */
#pragma once

#include "base/pool.h"

/* Those below refs/cordon and refs/heads/cordon, by their full names. It follows no link. */
strings empty_refs_find(const char *common_dir);
/* Returns -1 and sets errno if it is still there. */
int empty_refs_remove(const char *common_dir, const char *ref);
