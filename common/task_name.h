#pragma once

#include "base/error.h"

/* Of a task that `cordon run` makes, and of a snapshot. */
int task_check_name(const char *name, struct error *err);
/* Of a container, which can have any name that Docker takes and a folder can have. */
int task_check_any_name(const char *name, struct error *err);
/* cordon/NAME, or for a name that git would refuse the nearest that is the task's alone. */
const char *task_branch(const char *name);

/* From now on the user's names are those of Docker's clients. */
void task_names_are_dockers(void);
/* Docker prints a name with a slash in front, and takes it back so. */
const char *task_name_meant(const char *given);
int task_fail_missing(const char *name, struct error *err);
