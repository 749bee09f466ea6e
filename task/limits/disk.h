/*
 * Keeps a running task within --disk-limit and the cap on its home, and from filling the state
 * folder's disk. No quota can be had without root, so this polls.
 *
 * Each look is one statvfs(). Only when the whole disk has grown by as much as the task has left,
 * when it is nearly full, or now and then if it has changed at all, does a child count the task's
 * files (disk_usage.c). After that it rests for ten times as long as the count took.
 *
 * On a disk that is nearly full, a task is stopped once it has taken more than is left. One that
 * meets a full disk and leaves it at that goes on, with a loan from the reserve (reserve.h).
 */
#pragma once

#include "task/limits/reserve.h"
#include "task/record.h"

#include <poll.h>

/* Each name counts for at least this, or empty files would be free. */
enum { DISK_ENTRY_LEAST = 1 << 10, DISK_DEPTH_MOST = 900 };

/* Blocks that are in use, so a hole is nothing. Names of one file share its blocks. */
struct amount {
	int64_t bytes;
	int64_t files;
};

struct disk_usage {
	struct amount own; /* its folder, and deleted files that it still has open */
	struct amount home;
	struct amount shared;
	int64_t written;  /* by its processes, to any disk */
	bool is_too_deep; /* so something was not counted */
};

struct disk_survey {
	const struct task *task;
	pid_t init;	     /* 0 once it has ended */
	int user_namespace;  /* the task's, which this keeps in being after init has ended */
	uint64_t home_mount; /* the id of the home's mount inside, or 0 if it is not kept */
	bool only_home;
	strings volumes; /* which count as its own */
	strings shares;	 /* host folders; those on another disk are left out */
};

/* For a process that is made for the purpose: it may leave the caller's user namespace. */
struct disk_usage disk_usage_measure(const struct disk_survey *survey);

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
