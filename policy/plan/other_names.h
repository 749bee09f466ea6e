/*
 * A file system can be mounted more than once, whole or in part: WSL2 has the root again under
 * /mnt/wslg/distro, and a data disk is often bound onto /home. The mount table says which part of
 * which file system each mount shows, and so gives every name of a path.
 */
#pragma once

#include "mounts/table.h"

/* Where else `path` shows. It is absolute, with its links resolved. */
strings other_names(mount_table table, const char *path);
/* The mount points that show something from within the folder `path`. */
strings other_names_of_parts(mount_table table, const char *path);
/* Each of `paths`, followed by both of those. */
strings with_other_names(mount_table table, strings paths);
/* Whether a mount that no other lies over is beneath `folder`. */
bool has_mount_within(mount_table table, const char *folder);
