/* The plan that a run here would have, worked out without making a task. */
#pragma once

#include "task/run.h"

/* Takes `run`, which is zeroed, as far as its plan, by the stages of a launch. */
int preview_make(struct run *run, const struct policy *policy, const struct invocation *invocation,
		 const char *const *command, struct error *err);

struct access {
	const char *what; /* one word or two: what a task can do there */
	const char *why;
	const char *change; /* the way to change that, or NULL */
};

/* What the step means for `path`, which lies at or below its target. */
struct access preview_explain(const struct run *run, const struct mount_step *step,
			      const char *path);
/* For --dry-run. */
void preview_print(const struct run *run);
