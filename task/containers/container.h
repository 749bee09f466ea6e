/*
 * A container is a task that `cordon docker` has made. Its folder can be made before its first run
 * and serves any number of runs, each with a journal, walls and probes of its own. From one to the
 * next it keeps its changes to the root, its home, its log and a worktree, if it has one.
 *
 * What `docker start` needs is in CONTAINER_FILE: Docker's line, which is parsed and checked again
 * each time, and the variables. The journal never has their values, and this file no secret's.
 */
#pragma once

#include "policy/invocation.h"
#include "policy/policy.h"
#include "task/record.h"

#define CONTAINER_FILE "container.json"

struct run;

struct container_line {
	const char *directory; /* in which its relative paths start */
	strings flags;	       /* without the variables, and without those that are for one run */
	const char *image;     /* as the line named it */
	const char *digest;
	strings command;
	strings environment; /* NAME=VALUE */
	strings suspects;    /* those of them that a task could have written */
	strings withheld;    /* the names of variables that hold a secret or a password */
	strings lacking;     /* cordon's options that had a password, or read a pipe */
};

/* When the supervisor of a container has it started again. */
struct restart_policy {
	enum { RESTART_NEVER, RESTART_ON_FAILURE, RESTART_ALWAYS } when;
	int64_t most; /* times; 0 for no bound */
};

/* What `cordon docker` asks of a run, besides cordon's options. */
struct container_order {
	struct container_line line; /* `directory`, `flags` and `lacking`; or the stored `image` */
	bool only_creates;
	bool outlives_client; /* which then passes on no signal */
	bool unshown[3];      /* the streams that go to the log alone */
	const char *stop_signal;
	struct restart_policy restart;
	/* For one that exists. */
	const char *name;
	const char *last_run;
	bool has_worktree;
	bool is_restart; /* by its policy, unless it has been stopped meanwhile */
	/* In place of a start: see task/containers/visit.h. */
	const struct visit *visit;
};

/* `docker create`: checks all that a run would without making it, and prints the name. */
int container_create(struct run *run, const struct policy *policy,
		     const struct invocation *invocation, const char *const *command,
		     struct error *err);
int container_load(const struct task *task, struct container_line *line, struct error *err);

/* For a launch. Whether it is that of a container which exists. */
bool container_exists(const struct run *run);
/* In place of making a task, and of deleting one whose command has not started. */
int container_reopen(struct run *run, struct error *err);
int container_close_again(struct run *run, struct error *err);
/* Before the run's first note is written. */
void container_amend(const struct run *run, struct task_record *note);
/* The stage that stores the line of a new one, and holds its image. */
int container_begin(struct run *run, struct error *err);
/* For a signal that the user has sent it. */
void container_note_signal(struct run *run, int number);
/* Adds to the note of its end when it is to start again, if it is. */
void container_plan_restart(const struct run *run, struct task_record *note);

/* For one whose supervisor was killed before its new workspace was whole: it stays, as if created.
 */
int container_fall_back(struct task *task, struct error *err);
/* Whether it has ended, and is about to be started again. */
bool container_is_restarting(const struct task_record *record);
/* So that it is not. The caller has its lock. */
int container_cancel_restart(struct task *task, struct error *err);
