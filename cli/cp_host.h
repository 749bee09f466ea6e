/* What `cordon cp` and `docker cp` ask of a path on the host. */
#pragma once

#include "task/record.h"

/* What the task's last run could not see, and what today's policy files hide. */
int cp_find_hidden(const struct task *task, strings *hidden, struct error *err);
/* Those that count for a copy of `path`. `workspace` may be NULL. */
strings cp_hidden_at(const char *path, const char *workspace, strings hidden);
/* Resolves an absolute path, whose end need not exist. It refuses a link that a task could make. */
int cp_resolve(const char *spelled, const char **real, struct error *err);
