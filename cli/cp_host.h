/* What `cordon cp` and `docker cp` ask of a path on the host. */
#pragma once

#include "common/flagged.h"
#include "task/record.h"

/* What the task's last run could not see, and what today's policy files hide. */
int cp_find_hidden(const struct task *task, strings *hidden, struct error *err);
/* Those that count for a copy of `path`. `workspace` may be NULL. */
strings cp_hidden_at(const char *path, const char *workspace, strings hidden);
/* Resolves an absolute path, whose end need not exist. It refuses a link that a task could make. */
int cp_resolve(const char *spelled, const char **real, struct error *err);

/* What the task could not write if the place where its copy lands were mounted. */
struct cp_guards {
	strings paths;	 /* of the host */
	const char *top; /* from which the flagged paths count; NULL in a plain folder */
	struct flag_rules rules;
};

int cp_find_guards(const struct task *task, const char *landing, struct cp_guards *guards,
		   struct error *err);
