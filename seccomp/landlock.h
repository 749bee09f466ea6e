/*
 * Landlock, the second layer behind the mounts: it refuses writes outside the writable places
 * whatever the mount flags say, and writes to the host's FIFOs, which those flags allow. Newer
 * kernels also refuse signals and Unix socket connections that would leave the sandbox.
 */
#pragma once

#include "base/pool.h"

#include <stdbool.h>

struct landlock_grants {
	strings writable;
	strings sockets; /* host sockets that were shared by name */
};

/* From this version on, it refuses Unix sockets that were bound outside. */
enum { LANDLOCK_GUARDS_SOCKETS = 9 };

/* The kernel's, or 0 if it has none that is usable. */
int landlock_version(void);
/*
 * Does nothing on a kernel without a usable Landlock. Needs no_new_privs. `program` is a file from
 * outside that may be executed, or -1.
 */
int landlock_restrict(const struct landlock_grants *grants, int program, struct error *err);
