/*
 * Working a mount plan out. These functions take data and return data; they never ask the file
 * system.
 *
 * Add the steps, then hide and guard host paths, then finish. Hiding and guarding go by host path
 * and follow it to every place where a share shows it, so that a second name gets round neither.
 */
#pragma once

#include "common/caller.h"
#include "mounts/plan.h"

/* In memory: see task/home/credential_watch.h. */
#define INNER_CREDENTIALS INNER_RUNTIME "/credentials"

/* Whether it shows a folder of the user's, and none that cordon keeps for tasks. May be NULL. */
bool mount_step_is_hosts_folder(const struct mount_step *step);

/* Every place inside where the host's `host_path` can be seen. */
strings mount_plan_locate(const struct mount_plan *plan, const char *host_path);
bool mount_plan_may_write(const struct mount_plan *plan, const char *path);
/* Of a finished plan. NULL if the home is in memory, an image's, or covered by a share. */
const struct mount_step *mount_plan_kept_home(const struct mount_plan *plan);

/* Covers `host_path` wherever it shows, except where that very path was shared on purpose. */
void mount_plan_hide(struct mount_plan *plan, const char *host_path, bool optional);
/* Makes `host_path` read-only wherever a writable share shows it. */
void mount_plan_guard(struct mount_plan *plan, const char *host_path);
/*
 * Adds to `twins` the steps that show the folder `from` at `to` too, with all that is beneath it.
 * Call it once all is hidden and guarded. Returns false unless `from` is in a writable share.
 */
bool mount_plan_mirror(const struct mount_plan *plan, const char *from, const char *to,
		       struct mount_plan *twins);
/* Takes away every step at or beneath `folder`. */
void mount_plan_withdraw(struct mount_plan *plan, const char *folder);
/* Drops the steps that would have no effect, and puts the rest in order, shallowest first. */
void mount_plan_finish(struct mount_plan *plan);
