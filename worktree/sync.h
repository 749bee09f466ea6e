/*
 * Bringing a task up to date with its source: what the host (task/work/catch_up.h) and the git job
 * (confined/sync.c) agree on. The host writes these files in origin/, out of the task's reach:
 *
 *	packed-refs	each "OBJECT NAME" that the task was ever given. A ref that is among them is
 *			not the task's own, so a sync may move it, and a save passes over it.
 *	shallow		likewise
 *	upstreams	the base that it began with, and the tips that it may have been rebased on
 *	taken		the last tip of the user's on the task's branch that the task took in
 */
#pragma once

#include "base/pool.h"

#define SYNC_TAKEN "taken"
/* Where the source's branch NAME cannot have its name in the task, it is this with /NAME. */
#define SYNC_REMOTE "cordon-host"

/* The job's report has a line for each ref, which begins with one of these. */
#define REPORT_MOVED "moved "
#define REPORT_DELETED "deleted "
#define REPORT_OFFERED "offered " /* under SYNC_REMOTE */
#define REPORT_KEPT "kept "
#define REPORT_TAKEN "taken"

struct upstreams {
	const char *first_base; /* NULL if there was none, or the task has never caught up */
	strings tips;
};

struct upstreams upstreams_read(const char *origin);
/* Returns -1 and sets errno. */
int upstreams_write(const char *origin, struct upstreams upstreams);

/*
 * A command for the task's checkout, and never for the host's. It brings HEAD the commits from
 * `previous` to `theirs`, or fails and leaves the files as they are.
 */
const char *const *sync_take_command(const char *previous, const char *theirs);
