/*
 * A root caller's task runs as an unmapped uid, so each tree that is shared with it is idmapped:
 * the files of the tree's owner show as the task's, and what the task writes belongs to that owner.
 * Only the host's root can make such mounts, so they are made before the clone.
 */
#pragma once

#include "mounts/plan.h"

/* The `tree` of a granted device is a folder, and this is the device in it. */
#define IDMAP_NODE "node"

/* Fills in `tree` for each share, idmapped or not: that uid could not reach their sources. */
int idmap_prepare(struct mount_plan *plan, struct owner task_on_host, struct error *err);
void idmap_release(struct mount_plan *plan);
