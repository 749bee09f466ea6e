/*
 * As Docker does, makes a container's missing mount points, and its working directory, where they
 * lie in a folder that it has for writing. They stay there. No link is followed.
 */
#pragma once

#include "task/run.h"

/* Before the folders are surveyed, so that these count as the user's. */
int mount_points_make(struct run *run, struct error *err);
