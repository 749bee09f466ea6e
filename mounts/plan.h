/*
 * The mount plan: the task's whole file system as a list of steps, worked out before anything is
 * mounted (policy/plan/mounts.h). What no step puts there is not there.
 */
#pragma once

#include "base/pool.h"
#include "base/user.h"

#include <stdint.h>

/* cordon's own folder inside. */
#define INNER_RUNTIME "/run/cordon"
/* Where cordon's own canary folder is shared, as any read-only grant would be. */
#define INNER_CANARY INNER_RUNTIME "/canary"

enum mount_kind {
	MOUNT_SHARE,	 /* the host tree `source`, with everything mounted in it */
	MOUNT_SCRATCH,	 /* a writable folder of the task's own: in memory, unless it is `kept` */
	MOUNT_FOLDER,	 /* a plain folder in the root */
	MOUNT_HIDE,	 /* an empty, read-only folder or file */
	MOUNT_PIN,	 /* the target mounted on itself, so that it cannot be renamed or removed */
	MOUNT_DEVICE,	 /* the host device `source` */
	MOUNT_PROC,	 /* the task's own /proc */
	MOUNT_SYS,	 /* the task's own /sys */
	MOUNT_TERMINALS, /* the task's own devpts */
	MOUNT_TEXT,	 /* a read-only file that holds `text` */
	MOUNT_LINK,	 /* a symbolic link to `text` */
	MOUNT_IMAGE, /* the root: an overlay of the host folder `source`; only as the first step */
};

/* Mount points are made only in what is ours, never in a user's tree. */
enum mount_point {
	POINT_MUST_EXIST,
	POINT_FOLDER_ONLY, /* in the task's worktree, where git overlooks an empty folder */
	POINT_MAY_BE_MADE,
	POINT_OVER_IMAGE, /* in a layer of ours that lies over the image */
};

struct mount_step {
	enum mount_kind kind;
	const char *target;
	const char *source; /* the host path that shows at the target, if any */
	const char *text;
	const char *why;    /* for people, where the kind and the place do not tell */
	const char *change; /* with `why`: the way to change that, or NULL */
	bool writable;
	bool optional;	    /* left out if the source or the target is not there */
	bool is_host_entry; /* one of the entries of the host's root folder */
	bool is_worktree;
	bool is_layered; /* its `source` or `kept` is within the upper folder of one of `layers` */
	bool is_socket;
	bool is_file;	       /* a share of anything but a folder */
	bool is_users_scratch; /* by --tmpfs, and so to stay empty */
	/*
	 * A hide of what users save or log in to. In a read-only share it gets a listing, as each
	 * MOUNT_TEXT does. Other covers are only watched, so that the folders around them stay
	 * live.
	 */
	bool wants_listing;
	bool may_overlay; /* a folder of the system's on a local disk, with no mount in it */
	bool no_exec;
	mode_t mode;	  /* of a scratch folder */
	uint64_t bytes;	  /* that it can hold; 0 to share the plan's */
	const char *kept; /* of the home: the host folder that has its files */
	/* For a root caller: the files of `owner` are the task's. */
	bool idmapped;
	struct owner owner;
	int tree;		/* the mount, if it was made before the clone; else -1 */
	enum mount_point point; /* set by mount_plan_finish() */
	dev_t device;		/* the number of a device that was granted; else 0 */
	strings only; /* sorted: a read-only share shows just these entries; none means all */
	/*
	 * Set by mount_plan_finish(): it covers a name in a folder of the host's, so the host could
	 * take it off by replacing that name. See mounts/listing.h and task/covers/watch.h.
	 */
	bool must_last;
	bool is_over_itself;	 /* it shows the very file that it is mounted on */
	const char *listed_from; /* if it gets a listing: the host's folder around it */
	bool holds_covers;	 /* some step directly within it gets one */
	bool holds_hides;	 /* and one of those is no MOUNT_TEXT */
	size_t earlier;		 /* the step before it in its bucket of the index, from 1 */
};

struct mount_plan {
	LIST(struct mount_step) steps;
	/* An index by target, since a workspace can have thousands. Each has its latest step. */
	size_t *buckets;
	size_t bucket_count;
	uint64_t scratch_bytes; /* the least that the folders in memory can hold together */
	/* For a writable image: the host folder that takes what is written, and its `tree`. */
	const char *changes;
	int changes_tree;
	/*
	 * The folders of snapshots, topmost first; see mounts/overlay.h. Each is a `source` that
	 * lies beneath the host folder `target`, or over the image if that is "/". For each such
	 * target one is `writable` instead: the folder that it is in, which has OVERLAY_WORK too.
	 */
	LIST(struct mount_step) layers;
	bool is_volatile;   /* nothing that is written on them needs to reach the disk */
	bool keeps_changes; /* so that fsync in the root must mean what it says */
};

void mount_plan_add(struct mount_plan *plan, struct mount_step step);
/* For steps that came in another way. */
void mount_plan_index(struct mount_plan *plan);
/* The step that decides what is at `path` inside; NULL for the bare root. */
const struct mount_step *mount_plan_top(const struct mount_plan *plan, const char *path);
/* The deepest wins, and of two in one place the later. With `before`, only earlier ones count. */
struct mount_step *mount_plan_top_before(const struct mount_plan *plan, const char *path,
					 const struct mount_step *before);
/* The latest step at the first `length` bytes of `path`; given `after`, the one before that. */
struct mount_step *mount_plan_step_at(const struct mount_plan *plan, const char *path,
				      size_t length, const struct mount_step *after);
