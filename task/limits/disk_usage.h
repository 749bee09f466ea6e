/* What a running task has on the state folder's disk, found by looking at every file. */
#pragma once

#include "task/record.h"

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
	strings shares; /* host folders; those on another disk are left out */
};

/* For a process that is made for the purpose: it may leave the caller's user namespace. */
struct disk_usage disk_usage_measure(const struct disk_survey *survey);
