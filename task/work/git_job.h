/* Runs cordon-git-job (worktree/git_order.h) in a sandbox of its own. */
#pragma once

#include "base/clock.h"
#include "common/state.h"
#include "task/sandbox.h"
#include "worktree/git_order.h"

struct git_job {
	const struct git_order *order;
	struct sandbox sandbox;
	int output;
	int complaints;
};

#define GIT_JOB_WAIT MINUTES(30)
#define GIT_JOB_NONE ((struct git_job){ NULL, SANDBOX_NONE, -1, -1 })
#define autoendjob __attribute__((cleanup(git_job_end)))

/* Returns once the walls stand, so that the caller can work meanwhile. `result` can be -1. */
int git_job_start(const struct git_order *order, struct plan *plan, int result, struct git_job *job,
		  struct error *err);
/* The same for one that works on a worktree, with the plan for that. */
int git_job_begin(const struct git_order *order, const struct state *state, int pack,
		  struct git_job *job, struct error *err);
/* Returns 1 when it has ended, and 0 after GIT_JOB_WAIT. */
int git_job_await(const struct git_job *job, struct error *err);
int git_job_await_checkout(struct git_job *job, struct error *err);
/* What it has printed, as a list. */
strings git_job_output(const struct git_job *job, char separator);
/* Then no process of it is left. */
void git_job_end(struct git_job *job);

/* `manifest` is the caller's to free, and NULL if it is no JSON. */
int git_job_pack(const struct git_order *order, const struct state *state, int pack,
		 json_t **manifest, struct error *err);
