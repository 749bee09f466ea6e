/*
 * A running task's workspace and home, as they are mounted inside. Its supervisor opens them before
 * the command can move anything, and notes their numbers in the journal. `cordon diff`, `checkout`
 * and `cp` open them in its /proc, which works while it is suspended too.
 *
 * While an overlay is mounted, its layers must be neither changed from outside nor mounted again.
 * So those commands go through the very mount that the task has.
 */
#pragma once

#include "mounts/plan.h"
#include "task/record.h"

/* Each is -1 where there is none. */
struct own_mounts {
	int workspace;
	int home;      /* only one that is kept */
	int namespace; /* only for a task on layers */
	int hold;      /* the borrower's underlay_hold() */
};

#define OWN_MOUNTS_NONE ((struct own_mounts){ -1, -1, -1, -1 })
#define autoclosemounts __attribute__((cleanup(own_mounts_close)))

/* The supervisor's side. `top` is the workspace's path, or NULL; `root` is the task's. */
struct own_mounts own_mounts_open(const struct mount_plan *plan, const char *top, int root,
				  int namespace);
struct mount_numbers own_mounts_numbers(const struct own_mounts *mounts);
void own_mounts_close(struct own_mounts *mounts);

int own_mounts_borrow(const struct task *task, struct own_mounts *mounts, struct error *err);
/*
 * A read-only, detached mount of the folder `place` ("" or "/PATH") in a workspace on layers. It
 * has none of the task's covers, so it shows what a save would see.
 */
int own_mounts_clone(const struct own_mounts *mounts, const char *place, struct error *err);
