/*
 * At the end of a task: moves aside what it has added to the paths that the host would run, in its
 * workspace if that is the user's own folder, and in each folder of --guarded-bind.
 */
#pragma once

#include "task/record.h"

/* Says what it has moved. It does all that once. */
int workspace_sweep(struct task *task, struct error *err);

/*
 * The task's folders are numbered as authors_protection() has them. Each has an ASIDE_FOLDER in
 * this one, which is the task's own for number 0. It makes none.
 */
int sweep_open_keep(const struct task *task, size_t number);
/* aside_list() for one of them. */
strings sweep_list(const struct task *task, size_t number, bool prunes);
