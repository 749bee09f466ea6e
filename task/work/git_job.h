/* Runs cordon-git-job (worktree/confined/order.h) in a sandbox of its own. */
#pragma once

#include "common/state.h"
#include "task/sandbox.h"
#include "worktree/confined/order.h"

struct git_job_files {
	int output;
	int errors;
	int result; /* or -1 */
};

/* Returns once the walls of `plan` stand. */
int git_job_launch(const struct git_order *order, struct plan *plan, struct git_job_files files,
		   struct sandbox *sandbox, struct error *err);

/* One that works on a worktree. */
struct git_job {
	const struct git_order *order;
	struct sandbox sandbox;
	int output;
	int complaints;
};

#define GIT_JOB_NONE ((struct git_job){ NULL, SANDBOX_NONE, -1, -1 })
#define autoendjob __attribute__((cleanup(git_job_end)))

/* Returns once its walls stand, so that the caller can work meanwhile. `pack` can be -1. */
int git_job_begin(const struct git_order *order, const struct state *state, int pack,
		  struct git_job *job, struct error *err);
int git_job_await_checkout(struct git_job *job, struct error *err);
void git_job_end(struct git_job *job);

/* `manifest` is the caller's to free, and NULL if it is no JSON. */
int git_job_pack(const struct git_order *order, const struct state *state, int pack,
		 json_t **manifest, struct error *err);
