/* A Unix socket can be connected to through a read-only mount, so the host's are covered. */
#pragma once

#include "policy/plan/mounts.h"

/* Those that are bound now, in the caller's network namespace, to an absolute path. Sets errno. */
int sockets_list(strings *paths);
int sockets_cover(struct mount_plan *plan, struct error *err);
