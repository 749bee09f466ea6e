/*
 * Overlays: an image as the root, and a task's worktree and home on the layers of a snapshot.
 *
 * An image lies beneath a layer of ours that holds the mount points and the generated files, so no
 * link of its can redirect a mount. An overlay never writes to a lower layer, and each is attached
 * read-only besides. They are put together in a stage: a tmpfs that the task will not see.
 */
#pragma once

#include "mounts/plan.h"

/* That layer, in the stage. */
#define OVERLAY_LAYER "/layer"
/* Beside the upper folder NAME, this has the kernel's work folder NAME. */
#define OVERLAY_WORK "overlay"

/* Once the layer is complete. Returns the root, which is attached in the stage. */
int overlay_mount(const struct mount_plan *plan, int stage, struct error *err);
/* Opens the host `path` of a layered step as it is on its layers. Each overlay is made once. */
int overlay_open(const struct mount_plan *plan, int stage, const char *path);
