/* A task as every front end lists it: `ps`, `inspect`, `status` and their like in `docker`. */
#pragma once

#include "task/staleness.h"
#include "worktree/host/standing.h"
#include "worktree/worktree.h"

struct task_row {
	const char *name;
	const char *folder;
	enum task_state state;
	bool is_locked; /* so that the supervisor's pid means something */
	bool is_in_place;
	const char *snapshot; /* that it started from, or NULL */
	strings aside;	      /* what `cordon restore` would move back */
	int64_t refusals;
	int64_t active; /* when it last did something, since 1970; 0 if that is not known */
	const struct worktree *worktree; /* listing_worktree() */
	const char *place;		 /* listing_place() */
	/* From listing_assess(). */
	bool is_elsewhere;	  /* its workspace is not of the current repository */
	int64_t changed_files;	  /* -1 if that is not known; an estimate while it runs */
	struct standing standing; /* its `ref` is NULL if there is no work on a branch */
	struct task_record record;
};

typedef LIST(struct task_row) task_rows;

/* The JSON in its record lasts only as long as the task's. */
struct task_row listing_row(const struct task *task);
/* Appends a row whose labels, container, limits and usage outlast the task. */
void listing_add(task_rows *rows, const struct task *task);
/* Adds each task; the finished ones only with `all`. */
int listing_gather(const struct state *state, bool all, task_rows *rows, struct error *err);
/* Adds those that a user has named, and complains of each that is not found. */
void listing_find(const struct state *state, strings names, task_rows *rows);
/* The same for names from the state folder, where one that is gone by now is no news. */
void listing_open(const struct state *state, strings names, task_rows *rows);
/* Adds what takes git, of those that have saved work. */
void listing_assess(task_rows rows);
/* And what takes a look at the files of those that run, which a script that polls is spared. */
void listing_assess_for_table(const struct state *state, task_rows rows);

/* With its private git directory, also for a task in place; NULL if it had none. */
const struct worktree *listing_worktree(const struct task *task);
/* Its repository's common git directory, else its workspace, else "". `worktree` may be NULL. */
const char *listing_place(const struct task_record *record, const struct worktree *worktree);
/* Whether it has saved work that is, or was, to be merged. */
bool listing_has_work(const struct task_record *record, const struct worktree *worktree);
/* That of the current folder, or NULL. */
const struct repository *listing_repository_here(const struct state *state);

void listing_print(task_rows rows);
/* Those that are open now. */
strings listing_ports(const struct task_row *row);
/* An array, as `cordon ps --json` prints it. */
json_t *listing_json(task_rows rows);
/* One object of `cordon inspect`. */
json_t *listing_details(const struct task_row *row);
/* The one that has its work; until that is saved, the one that will. */
const char *listing_branch(const struct task_record *record);
/* How long ago a time stamp was, roughly; "-" for none. */
const char *listing_age(const char *stamp);
