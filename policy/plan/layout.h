/* The parts of the mount plan that every task has, which take a look at the host. */
#pragma once

#include "policy/inner_paths.h"
#include "policy/plan/installed.h"
#include "policy/plan/mounts.h"
#include "policy/plan/secret_places.h"

struct layout {
	struct mount_plan plan;
	const char *home; /* where the private home is mounted */
	/* Host folders that are out of sight in either view. A share brings a part of one back. */
	strings private;
	const char *venv; /* in the checkout, and out of sight as they are (venv.h); or NULL */
	bool only_shown;  /* a share need not exist */
	mount_table host_mounts;
};

/* The host read-only, with the task's own home, /tmp, /dev, /proc and /sys. */
int layout_begin(struct layout *layout, struct error *err);
/*
 * The same over an image. `home` is a folder of the image, or NULL for a private one. A writable
 * image keeps its own /tmp, which is on a disk then.
 */
int layout_begin_in_image(struct layout *layout, const char *root, bool writable, const char *home,
			  struct error *err);
/*
 * Over an image, a mount shows its folder alone. These two take cordon's own steps out from beneath
 * the `targets`: first the private home, which goes elsewhere, and then the rest.
 */
void layout_move_home(struct layout *layout, strings targets);
void layout_make_way(struct layout *layout, strings targets);
/* The places that have nothing of an image in them. */
strings layout_own_places(void);
void layout_size_shared_memory(struct layout *layout, uint64_t bytes);
/* Puts the private home, if there is one, in the host's `folder`. Before any --tmpfs is added. */
void layout_keep_home(struct layout *layout, const char *folder);
/* Before any share is added. The homes are private whatever the root, for a share may hold one. */
void layout_know_host(struct layout *layout, mount_table table, strings homes);
/* Leaves of the host only the system's folders and `installed`. Likewise. */
void layout_narrow(struct layout *layout, installed_places installed);
/* An empty, writable folder, unless the task has one there anyway. */
void layout_scratch(struct layout *layout, const char *target, struct scratch_terms terms);
bool layout_is_private(const struct layout *layout, const char *path);
/* Shares a host path whose links are resolved. Its owner's files become the task's. */
int layout_share(struct layout *layout, struct mount_step share, struct error *err);
/* Lets `spelled`, a name through links that are now hidden, lead to `target` inside too. */
void layout_alias(struct layout *layout, const char *spelled, const char *target);
/* Hides the private folders and the secrets. Call it once every share has been added. */
void layout_hide(struct layout *layout, const struct secret_places *secret);
/* Hides paths that do not exist yet, where they would show read-only. */
void layout_hide_in_advance(struct layout *layout, strings places);
struct mount_plan layout_finish(struct layout *layout);
/* Whether root's task can have an overlay of folders that are root's. */
bool overlays_idmapped_layers(void);
