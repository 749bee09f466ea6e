/* Putting a cover back in a running task. The calling process is in its mount namespace. */
#pragma once

#include "policy/plan/mounts.h"

/* What came from elsewhere, or held the task's own files, cannot be made a second time. */
bool cover_can_be_restored(const struct mount_step *step);
/* Mounts it on `name` in `folder`, while the task is stopped. Returns -1 and sets errno. */
int cover_restore(const struct mount_step *step, int folder, const char *name);
