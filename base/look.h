/* A look at a file that does not wait for its file system, which may be a stalled one. */
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

/* statx() from the cache. It mounts nothing and follows no final link; "" is `folder` itself. */
static inline int look_without_waiting(int folder, const char *path, unsigned mask,
				       struct statx *about)
{
	return statx(folder, path,
		     AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC,
		     mask, about);
}
