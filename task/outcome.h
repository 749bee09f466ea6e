/* What came of a run, as `--result` and `cordon batch` report it. */
#pragma once

#include "task/record.h"

struct task_outcome {
	const char *name;
	bool started; /* its command did */
	int status;   /* what `cordon run` exits with */
	const char *run_id, *cause, *branch, *commit, *work, *error;
	strings output;
	unsaved_paths unsaved;
	bool has_output, has_unsaved; /* or else those are not known */
	json_t *usage;
	bool is_from_slurm;
	const char *node; /* NULL if it reached none */
};

/* These three return one in the pool. `error` may be NULL, for the task's own. */
struct task_outcome *outcome_of(const struct task *task, int status, const char *error);
struct task_outcome *outcome_unstarted(const char *name, int status, const char *error);
/* NULL if `object` is none. */
struct task_outcome *outcome_from_json(const json_t *object);
json_t *outcome_json(const struct task_outcome *outcome);
