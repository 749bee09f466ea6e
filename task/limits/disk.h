/*
 * Keeps a running task within --disk-limit and the cap on its home, and from filling the state
 * folder's disk. No quota can be had without root, so this polls.
 *
 * Each look is one statvfs(). Only when the whole disk has grown by as much as the task has left,
 * when it is nearly full, or now and then if it has changed at all, does a child count the task's
 * files (disk_usage.h). After that it rests for ten times as long as the count took.
 *
 * On a disk that is nearly full, a task is stopped once it has taken more than is left. One that
 * meets a full disk and leaves it at that goes on, with a loan from the reserve (reserve.h).
 */
#pragma once

#include "task/limits/disk_usage.h"
#include "task/limits/reserve.h"

#include <poll.h>

struct disk_watch {
	struct disk_survey survey;
	int64_t limit;		/* on what this run adds; 0 for none */
	struct amount home_cap; /* if the home is kept */
	/* disk_watch_begin() fills in the rest. */
	enum task_cause cause; /* once the task has to end */
	const char *complaint;

	int64_t due; /* of the next look */
	int64_t interval;
	struct room room; /* at the last look */
	int reserve_held;
	int64_t short_until; /* the disk was nearly full a moment ago */
	/* Since the last count began. */
	struct amount grown;
	bool has_changed;

	pid_t meter; /* the child that counts, or 0 */
	int channel;
	bool counts_all;
	int64_t count_began;
	int64_t rest_until;
	int64_t patience;
	int64_t routine_due;
	struct disk_usage first, latest;
	struct disk_usage least; /* since it became the main taker on a nearly full disk */
	struct amount taken;	 /* above that, at the last count */
	struct amount level;	 /* what was free then, without loans */
	bool has_least;
};

/* Just before the command starts. `is_resumed` tells that the home may hold something already. */
int disk_watch_begin(struct disk_watch *watch, bool is_resumed, struct error *err);
/* Returns when to serve it at the latest. */
int64_t disk_watch_poll(const struct disk_watch *watch, struct pollfd *watched);
/* Sets `cause` if the task has to end. It uses the pool only then. */
void disk_watch_serve(struct disk_watch *watch, const struct pollfd *watched);
/* Once the task is gone. One that was quicker than the polling gets its `cause` now. */
void disk_watch_end(struct disk_watch *watch);
