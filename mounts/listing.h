/*
 * The kernel drops a mount once the host renames something over its name, as editors and useradd
 * do, and the task would then see what the mount covered. A name in a tmpfs of cordon's own cannot
 * be replaced. So the folders of a read-only share that lead to a secret are rebuilt in such a
 * tmpfs, with each of their other entries mounted back by itself.
 *
 * The task sees those folders with the entries that they had at launch.
 *
 * For /etc, with its 200 entries, that would add a third to every launch. An overlay has names of
 * its own too, and takes one mount. But the kernel does not promise what an overlay shows once the
 * host changes the folder beneath. So it serves only where no cover hides a secret.
 */
#pragma once

#include "mounts/plan.h"

/* A folder with more, or one that cannot be listed, is left for the supervisor to watch. */
enum { LISTING_ENTRIES_MOST = 5000 };

/* Whether that step of a finished plan needs a listing. */
bool listing_is_needed(const struct mount_step *share);
/*
 * `tree` is the share, attached. Mounts the empty `tmpfs` over it, and fills that. Returns 1, or 0
 * if the share cannot be listed, or -1 and sets errno.
 */
int listing_lay(const struct mount_plan *plan, const struct mount_step *share, int tree, int tmpfs);
/* An overlay to mount in the share's place, or -1 if it needs a listing. `empty` is a folder. */
int listing_make_overlay(const struct mount_step *share, int empty);
