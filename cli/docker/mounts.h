/* Reads -v, --mount and --tmpfs. What a bind becomes depends on the host: see binds.h. */
#pragma once

#include "cli/docker/flags.h"

flag_handler mounts_take_volume, mounts_take_mount, mounts_take_tmpfs;
