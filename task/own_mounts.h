/*
 * A running task's workspace and home, as they are mounted inside. Its supervisor opens them before
 * the command can move anything, and notes their numbers in the journal. `cordon diff`, `checkout`
 * and `cp` open them in its /proc, which works while it is suspended too.
 *
 * While an overlay is mounted, its layers must be neither changed from outside nor mounted again.
 * So those commands go through the very mount that the task has. In place they do so because only
 * its covers keep the user's hidden files out of what the task can have git add.
 */
#pragma once

#include "policy/plan/workspace.h"
#include "task/record.h"

/* Each is -1 where there is none. */
struct own_mounts {
	int workspace;
	int home;      /* only one that is kept */
	int namespace; /* only for a task on layers, in place or in an image */
	int hold;      /* the borrower's underlay_hold() */
};

#define OWN_MOUNTS_NONE ((struct own_mounts){ -1, -1, -1, -1 })
#define autoclosemounts __attribute__((cleanup(own_mounts_close)))

/* The supervisor's side. `root` is the task's. */
struct own_mounts own_mounts_open(const struct mount_plan *plan, struct workspace workspace,
				  int root, int namespace);
struct mount_numbers own_mounts_numbers(const struct own_mounts *mounts);
void own_mounts_close(struct own_mounts *mounts);

int own_mounts_borrow(const struct task *task, struct own_mounts *mounts, struct error *err);
/*
 * A read-only, detached mount of the folder `place` ("" or "/PATH") in the workspace. In place it
 * is `covered` as for the task. On layers it is not, so that it shows what a save would see.
 */
int own_mounts_clone(const struct own_mounts *mounts, const char *place, bool covered,
		     struct error *err);
