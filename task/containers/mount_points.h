/*
 * As Docker does, makes a container's missing mount points, and its working directory, where they
 * lie in a folder that it has for writing. They stay there. No link is followed.
 */
#pragma once

#include "task/run.h"

/* Before the folders are surveyed, so that these count as the user's. */
int mount_points_make(struct run *run, struct error *err);
/* Later, once there is a plan: the working directory, if that is missing in a worktree. */
int mount_points_make_start(struct run *run, struct error *err);
