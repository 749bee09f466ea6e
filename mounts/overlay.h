/*
 * An image as the root. It lies beneath a layer of ours that holds the mount points and the
 * generated files, so the image is never written to, and no link of its can redirect a mount.
 */
#pragma once

#include "mounts/plan.h"

/* That layer, in the stage: a tmpfs that is attached, and that the task will not see. */
#define OVERLAY_LAYER "/layer"

/* Once the layer is complete. Returns the root, which is attached in the stage. */
int overlay_mount(const struct mount_plan *plan, int stage, struct error *err);
