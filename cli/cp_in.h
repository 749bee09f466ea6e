/* The half of `cordon cp` that puts a file or a folder into a task's workspace or home. */
#pragma once

#include "task/record.h"

/* Both paths are as the user wrote them. */
int cp_in(struct task *task, const char *source, const char *wanted, struct error *err);
