/* A path in a call that waits for init, as init has to write it. */
#pragma once

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

/* No pool here, as a task can ask without end. */
struct callers_path {
	char text[PATH_MAX + 64];
};

/* `folder` is the caller's descriptor or AT_FDCWD, and `address` is in its memory. Sets errno. */
int callers_path_read(pid_t caller, int folder, uint64_t address, struct callers_path *name);
