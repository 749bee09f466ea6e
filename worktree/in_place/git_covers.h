/*
 * In place: decides what is covered so that the task sees no git configuration of the user's.
 *
 * Every git directory in the workspace that has no private one gets a stand-in (stand_in.h), and
 * the files that a configuration includes from the workspace are hidden. There are two exceptions.
 * What is committed as it stands is left alone, since the task can read it in the history anyway.
 * A repository that the task is meant to write keeps all but a configuration that may hold a
 * credential.
 */
#pragma once

#include "worktree/in_place/in_place.h"
#include "worktree/in_place/stand_in.h"

struct git_cover {
	const char *path;
	const char *text;     /* for a file: what it holds instead; else NULL, for nothing */
	stand_in_parts parts; /* for a folder */
	/* If so, no task may move it to where the next search would not find it. */
	bool may_hold_credentials;
};

struct git_covers {
	LIST(struct git_cover) all;
	strings ignored;    /* those that the task's git would take for new files */
	strings overlooked; /* and those of them that it would take for changes */
};

/*
 * Call it once the protection has been surveyed. `doubted` are the git directories that a running
 * task may have made.
 */
int git_covers_find(const struct in_place *place, strings doubted, struct git_covers *covers,
		    struct error *err);
