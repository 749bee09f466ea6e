/*
 * A scratch repository in the replay's folder, which borrows the source's objects. A merge that is
 * tried there changes nothing of the user's, and tells what the real one will ask of the drivers.
 */
#pragma once

#include "worktree/host/replay.h"

struct rehearsal {
	const struct replay *replay;
	const struct repository *source;
	const char *head; /* NULL if the source has no commit */
};

/*
 * `options` are the branch's merge options, and `folders` those that have changed paths. `written`
 * gets the paths that the merge changes, sorted.
 */
int rehearsal_merge(const struct rehearsal *rehearsal, const char *commit, const char *options,
		    strings folders, strings *written, struct error *err);
/* Writes the files of `head`, as they are stored, into a new folder, and gives its path. */
int rehearsal_check_out(const struct rehearsal *rehearsal, const char **top, struct error *err);
/* Makes an empty git directory at `path`, as the source's owner. */
int rehearsal_make_git_dir(const struct repository *source, const char *path, struct error *err);
