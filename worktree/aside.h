/* In place: takes what is new among the protected paths out of the workspace. Nothing is deleted.
 */
#pragma once

#include "worktree/protection.h"

/* In the task's folder. Below it, each keeps the path that it had. */
#define ASIDE_FOLDER "aside"

struct aside {
	strings moved;
	strings renamed; /* the new paths of what could only be made harmless where it is */
	strings stuck;	 /* each with the reason */
};

int aside_sweep(struct protection *protection, int task_folder, struct aside *aside,
		struct error *err);
