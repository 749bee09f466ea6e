/*
 * A cover on a name in a writable folder of the host's cannot be made to last: when the user saves
 * that file, the editor renames a new one over it and the kernel drops the mount, or it renames the
 * old one away and the mount goes along. So a watcher looks at the task's mount table, and at the
 * folders that those names are in. When a cover is off, it stops the task, puts the cover back, and
 * lets the task go on only if no process of it holds the file.
 *
 * The watcher is a process of its own, since the supervisor can be suspended or wait for a
 * terminal. This is the supervisor's side; see watcher.h for the other.
 */
#pragma once

#include "policy/plan/mounts.h"
#include "task/record.h"
#include "worktree/in_place/protection.h"

struct cover_watch {
	const struct mount_plan *plan;
	pid_t init;
	struct task *task;
	/* In place, for saves.h and authors.h; else NULL. */
	const struct protection *protection;
	bool can_shed_covers; /* in a mount namespace that the task made, a name is not busy */
	/* cover_watch_begin() fills in the rest. */
	pid_t watcher;	    /* 0 if the task has no cover that could come off */
	int channel;	    /* to poll, or -1 */
	int user_namespace; /* the task's, for the disk meter; open until cover_watch_reap() */
	struct error ended; /* its status is 0, unless the task was killed for a cover */
};

#define COVER_WATCH_NONE ((struct cover_watch){ .channel = -1, .user_namespace = -1 })

/* Once the walls stand. `channel` is the other end of that one. It opens the task's `root`
 * and its mount `namespace`. */
int cover_watch_begin(struct cover_watch *watch, int channel, int *root, int *namespace,
		      struct error *err);
/*
 * After the probes. If they found a wall open, this fails where a save of the user's explains that.
 * Otherwise it puts back what has come off, and from then on the watcher acts by itself.
 */
int cover_watch_arm(struct cover_watch *watch, bool is_wall_open, struct error *err);
/* When `channel` is readable: logs and says what the watcher did. Fails if the task must end. */
int cover_watch_serve(struct cover_watch *watch);
/* Before init is reaped. It takes the watcher's last news. */
void cover_watch_end(struct cover_watch *watch);
/* As late as may be: the watcher is often the last to hold the task's mounts, which go slowly. */
void cover_watch_reap(struct cover_watch *watch);
