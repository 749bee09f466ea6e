/* A Unix socket can be connected to through a read-only mount, so the host's are covered. */
#pragma once

#include "policy/plan/mounts.h"

/* Covers the sockets that are bound now, in the caller's network namespace, to an absolute path. */
int sockets_cover(struct mount_plan *plan, struct error *err);
