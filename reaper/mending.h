/* Removes the empty refs that a power cut left, and has the work that they named saved again. */
#pragma once

#include "task/record.h"

/* Appends the git directories that the task's refs are in. */
void mending_add_sources(const struct task *task, strings *sources);
/* Appends that of the checkout around `folder`, if there is one. It runs no git. */
void mending_add_checkout(const char *folder, strings *sources);
/* These append those of every task, and of every launch in the audit log. Both are slow. */
void mending_add_tasks(const struct state *state, strings *sources);
void mending_add_logged(const struct state *state, strings *sources);
/* `unsaved` gets the names of the tasks whose work has to come home again. */
int mending_mend(const struct state *state, const char *source, strings *unsaved,
		 struct error *err);
