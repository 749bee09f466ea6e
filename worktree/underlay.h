/*
 * What a task's worktree and home begin with, if it starts from a snapshot.
 *
 * Its own folders are then the upper layers of overlays, and hold only what it has changed. Where
 * the state folder cannot carry an overlay they are plain copies, and what was given is told from
 * the task's own by its change time, which no task can set.
 */
#pragma once

#include "common/json.h"
#include "common/stack.h"

/* In the state folder. See store/snapshots/snapshot.h for what a layer has. */
#define SNAPSHOTS_FOLDER "snapshots"
#define LAYERS_FOLDER SNAPSHOTS_FOLDER "/layers"
#define TASK_WORKTREE "worktree"
#define TASK_ROOT "root"

struct underlay {
	const char *snapshot; /* its name; NULL if only --copy gave a layer */
	strings layers;	      /* their ids, topmost first; none for a plain folder */
	const char *image;    /* the digest that their changes to a root belong on, or NULL */
	int64_t work_layers;  /* the first so many, which earlier tasks made */
	bool has_work;	      /* of an earlier task; otherwise all of it can be made again */
	/* For a copy: the change times of its files, in nanoseconds. */
	int64_t copied_from, copied_until;
};

/* `folder` is the task's, and `part` is TASK_WORKTREE, TASK_HOME or TASK_ROOT. */
strings underlay_folders(const struct underlay *underlay, const char *folder, const char *part);
/* The task's own `part`, on those. Returns -1 and sets errno. */
int underlay_open(const struct underlay *underlay, const char *folder, const char *part,
		  struct stack *stack);
/* Before each mount, as the kernel refuses a work folder that a volatile mount has had. */
int underlay_prepare(const struct underlay *underlay, const char *folder, struct error *err);
/* For whoever keeps a running task's overlay in use: the next mount waits until this is closed. */
int underlay_hold(const char *folder);
/* The kernel leaves folders of mode 0 there, at which du and backups would stumble. */
void underlay_tidy(int folder);
bool underlay_has_copied(const struct underlay *underlay, const struct stat *about);

/* For the task's journal, and back. NULL stands for none. */
json_t *underlay_fact(const struct underlay *underlay);
struct underlay underlay_from_fact(const json_t *fact);
