/*
 * One pass over the tasks. It first stops what is overdue, so that a slow save delays no kill, and
 * then takes each task that needs it by its lock, so that two reapers never work on one.
 */
#pragma once

#include "task/staleness.h"

enum { REAP_MINUTES = 5 };

/* In the state folder: {"ts", "tasks", "troubles", "by_launch", "realm"} of the last pass. */
#define LAST_PASS_FILE "reaper.json"

/* These can take a sandbox, which is the launcher's to make. */
struct task_handlers {
	/* Saves a task's work and marks it finished. */
	int (*conclude)(struct task *task, struct error *err);
	/* Deletes or slims one that is TASK_EXPIRED, or leaves it, and says which in `verdict`. */
	int (*age)(struct task *task, bool dry, enum task_verdict *verdict, struct error *err);
};

struct pass {
	const struct task_handlers *handlers;
	bool dry;	/* it changes nothing */
	bool by_launch; /* reaper_nudge() started it */
	json_t *deeds;	/* gets an object for each task that needed it; may be NULL */
};

/* What a pass would do for that one task, but for killing it. */
int reaper_tend(const struct state *state, const char *name, const struct task_handlers *handlers,
		struct error *err);
/* For a launch whose command has started: sees to it that passes happen, even with no timer. */
void reaper_nudge(const struct state *state);
/* Trouble with one task is reported and does not stop the pass, which then fails in the end. */
int reaper_run(const struct state *state, const struct pass *pass, struct error *err);
/* The same for an ordinary pass. */
int reaper_pass(const struct state *state, const struct task_handlers *handlers, struct error *err);
