/* A task as every front end lists it: `ps`, `inspect`, `status` and their like in `docker`. */
#pragma once

#include "task/staleness.h"

struct task_row {
	const char *name;
	const char *folder;
	enum task_state state;
	bool is_locked; /* so that the supervisor's pid means something */
	bool is_in_place;
	const char *snapshot; /* that it started from, or NULL */
	strings aside;	      /* what `cordon restore` would move back */
	struct task_record record;
};

typedef LIST(struct task_row) task_rows;

/* The JSON in its record lasts only as long as the task's. */
struct task_row listing_row(const struct task *task);
/* Appends a row whose labels, limits and usage outlast the task. */
void listing_add(task_rows *rows, const struct task *task);
/* Adds each task; the finished ones only with `all`. */
int listing_gather(const struct state *state, bool all, task_rows *rows, struct error *err);
/* Adds those that a user has named, and complains of each that is not found. */
void listing_find(const struct state *state, strings names, task_rows *rows);

void listing_print(task_rows rows);
/* An array, as `cordon ps --json` prints it. */
/* Those that are open now. */
strings listing_ports(const struct task_row *row);
json_t *listing_json(task_rows rows);
/* One object of `cordon inspect`. */
json_t *listing_details(const struct task_row *row);
/* The one that has its work; until that is saved, the one that will. */
const char *listing_branch(const struct task_record *record);
/* How long ago a time stamp was, roughly; "-" for none. */
const char *listing_age(const char *stamp);
