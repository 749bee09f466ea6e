/*
 * Who made a repository: the user, or a task that had the folder around it by --guarded-bind. Git
 * obeys a repository's settings, so cordon starts none on the host in a task's.
 *
 * The state folder's task-repositories/ has a mark for each that the search at a task's end has
 * found. A mark goes by the inode and birth of the .git, so it follows a rename, and does not stick
 * to a new clone in the same place. Until that search, unsearched/RUN_ID names the task's folders
 * and the user's repositories in them, and its supervisor holds a lock on that file.
 *
 * `git` is the path of a .git, or of a bare repository.
 */
#pragma once

#include "common/state.h"

enum maker {
	MAKER_USER,
	MAKER_TASK,
	MAKER_UNKNOWN, /* it is guarded as the user's, and distrusted as a task's */
};

/* What tells the file `name` in `folder`, at the host's `path`, from any other; NULL if it is gone.
 */
const char *maker_identity(int folder, const char *name, const char *path);
/* Unless it is the user's, `err` gets the reason and the fix. */
enum maker maker_of(const char *git, struct error *err);
/* Fails unless the repository that git would find from `folder` is the user's. */
int maker_check_around(const char *folder, struct error *err);
int maker_mark(const struct state *state, const char *identity, const char *git);

struct open_folders {
	strings plain;	   /* the task can make a repository anywhere in these */
	strings checkouts; /* and in these, anywhere but at the top */
	strings users;	   /* the identities of those that are the user's */
};

/* Before the task's command starts. The lock lasts as long as this process. */
int makers_begin(const struct state *state, const char *run_id, struct open_folders folders,
		 struct error *err);
/* Once all that the task made is marked. */
void makers_end(const struct state *state, const char *run_id);
