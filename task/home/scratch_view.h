/*
 * The supervisor's descriptors of the task's home, its folders in memory and a writable image, as
 * they are mounted inside. They are opened before the command can move anything, and outlast its
 * mounts.
 */
#pragma once

#include "policy/plan/mounts.h"

struct scratch_folder {
	const struct mount_step *step;
	int fd;
};

typedef LIST(struct scratch_folder) scratch_view;

/* `root` is the task's. */
int scratch_view_open(scratch_view *view, const struct mount_plan *plan, int root,
		      struct error *err);
/* -1 if `step`, which may be NULL, is none of them. */
int scratch_view_of(scratch_view view, const struct mount_step *step);
/* This gives their memory back, once the task is gone. */
void scratch_view_close(scratch_view *view);

/* Opens what is at the relative `path`, even a link. It follows none, and enters no other mount. */
int scratch_open(int folder, const char *path, int flags);
