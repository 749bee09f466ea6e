/* Removes the empty refs that a power cut left, and has the work that they named saved again. */
#pragma once

#include "task/record.h"

/* Appends the git directories that the task's refs are in. */
void mending_add_sources(const struct task *task, strings *sources);
/*
 * Mends those, the current checkout, and after a boot every other that is known. `unsaved` gets the
 * names of the tasks whose work has to be saved again. Returns whether all is mended, and else has
 * complained.
 */
bool mending_run(const struct state *state, strings sources, strings *unsaved);
