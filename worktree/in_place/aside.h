/*
 * In place: takes what is new among the protected paths out of the workspace, and back. Nothing is
 * deleted. The folder alone says what is aside; the journal only helps to group it.
 */
#pragma once

#include "worktree/in_place/protection.h"

/* In the task's folder. Below it, each keeps the path that it had. */
#define ASIDE_FOLDER "aside"
/* Beside it: a folder for each further one that the task had, with such a folder in it. */
#define ASIDE_OF_MOUNTS "aside-of-mounts"
/* Of a name under which nothing runs it. */
#define ASIDE_PREFIX "cordon-aside-"

enum { ASIDE_LOGGED_MOST = 100 };

struct aside {
	strings moved;
	strings renamed; /* the new paths of what could only be made harmless where it is */
	strings stuck;	 /* each with the reason */
};

int aside_sweep(struct protection *protection, int task_folder, struct aside *aside,
		struct error *err);

struct aside_folder {
	int task_folder;
	struct flag_rules rules;
	strings noted; /* some of the paths that were moved; sorted */
};

/* The paths that are aside now. With `prunes`, folders that lead to none are removed. */
strings aside_list(const struct aside_folder *aside, bool prunes);
/* Moves the tidy, relative `path` back below `top`. It follows no link, and replaces nothing. */
int aside_restore(int task_folder, int top, const char *path, struct error *err);
