/*
 * One pass over the tasks. It first stops what is overdue, so that a slow save delays no kill, and
 * then takes each task that needs it by its lock, so that two reapers never work on one.
 */
#pragma once

#include "task/background_reap.h"
#include "task/staleness.h"

struct pass {
	bool dry;	/* it changes nothing */
	bool by_launch; /* background_reap() started it */
	json_t *deeds;	/* gets an object for each task that needed it; may be NULL */
};

/* What a pass would do for that one task, but for killing it. */
int reaper_tend(const struct state *state, const char *name, struct error *err);
/* Trouble with one task is reported and does not stop the pass, which then fails in the end. */
int reaper_run(const struct state *state, const struct pass *pass, struct error *err);

/* mending.c */
/* Appends the git directories that the task's refs are in. */
void mending_add_sources(const struct task *task, strings *sources);
/*
 * Mends those, the current checkout, and after a boot every other that is known. `unsaved` gets the
 * names of the tasks whose work has to be saved again. Returns whether all is mended, and else has
 * complained.
 */
bool mending_run(const struct state *state, strings sources, strings *unsaved);
