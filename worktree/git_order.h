/*
 * What cordon asks of cordon-git-job, the program that does the work on a worktree inside a sandbox
 * of its own, with no network. The worktree is at INNER_WORK, and what git finds there can harm
 * nothing else. A submodule has a job of its own, in which it appears at the same paths.
 *
 * The program knows only its order and the plan's environment. Of a worktree it gets the fields
 * that git_order.c names, and the others are zero.
 */
#pragma once

#include "worktree/host/replay.h"
#include "worktree/worktree.h"

#define GIT_JOB_PROGRAM "cordon-git-job"

/* Where the job that packs has the task's home. It is never that job's HOME. */
#define INNER_HOME INNER_RUNTIME "/task-home"

/* For that job, of a task on layers: its own TASK_WORKTREE and TASK_HOME, with no overlay. */
#define INNER_CHANGES INNER_RUNTIME "/changes"
/* The job that looks has the task's git directory here, read-only. Its INNER_GIT starts empty. */
#define INNER_RUNNING_GIT INNER_RUNTIME "/running-git"
/* In the private git directory, until the checkout is whole: the index of the files that it has. */
#define START_INDEX "index.start"

/* The inputs of question N are N.0 to N.2. Its result is N.1, and its standard error N.err. */
#define INNER_DRIVER_FILES INNER_RUNTIME "/files"

enum { GIT_JOB_ORDER_FD = 3, GIT_JOB_RESULT_FD = 4 };

enum git_job_kind {
	/* Standard output gets git's account of its progress. */
	GIT_JOB_CHECKOUT,
	/*
	 * The files are there, and the index is to learn their new times. Standard output gets the
	 * `carried` paths that were taken out again, each ended by a NUL.
	 */
	GIT_JOB_REFRESH,
	/* The git directory is a copy of another task's, whose branch `other_branch` becomes its
	   own. */
	GIT_JOB_FORK,
	/* The result is a pack, and standard output gets its manifest: see confined/jobs.h. */
	GIT_JOB_PACK,
	/* Runs a filter or merge driver. The result has a driver_outcome for each question. */
	GIT_JOB_DRIVER,
	/* Gives the task the source's `refs`. Standard output gets what came of it: see sync.h. */
	GIT_JOB_SYNC,
	/* Standard output gets the newest commits that HEAD and any of `refs` share. */
	GIT_JOB_BASE,
	/* As GIT_JOB_PACK, for the main checkout of a task that is running, which stays as it is.
	 */
	GIT_JOB_LOOK,
	GIT_JOB_KINDS,
};

/* What a checkout finds in its folder. */
enum found_files {
	FOUND_NONE,
	FOUND_COMMIT, /* those of `found_commit`, with START_INDEX */
	FOUND_WORK,   /* any; those that are neither in the commit nor ignored are deleted */
	FOUND_SETUP,  /* any; those stay, and the three files below say what was found */
};

/* In the private git directory. Each is a list, with a NUL behind each item. */
#define SETUP_GIVEN "setup.given"	/* see host/given_paths.h */
#define SETUP_RESTORED "setup.restored" /* the tracked files that had changed */
#define SETUP_POINTERS "setup.pointers" /* the Git LFS objects that the source lacked */

struct driver_outcome {
	uint8_t status;
	uint8_t sought_history; /* by then; it finds none, and may not notice */
};

/* A submodule whose work has been imported. */
struct saved_link {
	const char *path;
	const char *commit;
};

struct git_order {
	enum git_job_kind kind;
	const struct worktree *worktree; /* for all but a driver */
	bool without_files;		 /* in place, or a submodule that is not checked out */

	const char *subfolder; /* to check out: "" or "/a/b", made if the commit lacks it */
	strings hidden;	       /* host paths; git is not to take their covers for changes */
	strings staged;	       /* as "MODE OBJECT\tPATH" */
	strings carried;       /* to refresh: the files that stay only if their filter works */
	strings outdated;      /* to refresh: the files that get the present time first */
	bool all_are_outdated;
	enum found_files found;
	const char *found_commit;
	const char *other_branch;

	int64_t ended; /* the date of what is committed, so that packing again gives the same */
	LIST(struct saved_link) links;
	strings given;	  /* untracked paths that are no work: see host/given_paths.h */
	strings modules;  /* below INNER_GIT: the git directories of the imported submodules */
	const char *home; /* where the task had its home; NULL if none was kept */
	bool previous_is_merged; /* so it stays in the history, or a second merge would conflict */

	/* For a task that is running. These do not travel. */
	bool task_runs;
	const char *scratch; /* to look: the host folder that becomes INNER_GIT */
	int overlay;	     /* on layers or in place: its files, as a detached mount; else 0 */
	struct owner task;   /* whom those belong to */

	const char *command; /* of the driver */
	bool is_process;     /* it speaks git's protocol for long-running filters */
	questions asked;     /* with only their action, path and labels */

	strings refs;	    /* to sync, as "OBJECT NAME"; to find the base, objects */
	const char *theirs; /* to sync: where the user has moved the task's branch, or NULL */
};

/* Returns a sealed file, or -1. */
int git_order_write(const struct git_order *order, struct error *err);
int git_order_read(int file, struct git_order *order, struct error *err);
