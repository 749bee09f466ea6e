/* Runs the confined ends of a copy (helpers/copy_order.h), and waits for them. */
#pragma once

#include "helpers/copy_order.h"
#include "task/containers/visit.h"

struct copy_job {
	struct copy_order inner; /* the container's end */
	/* The other end is a folder of the host's, or else a stream. */
	struct copy_order outer;
	int folder;
	int stream;
	int64_t bytes; /* of the stream, afterwards */
};

#define COPY_JOB_NONE ((struct copy_job){ .folder = -1, .stream = -1 })
#define autoendcopy __attribute__((cleanup(copy_job_end)))

/* Visits the container, whether it runs or not, and says what was left out. It closes the task. */
int copy_job_run(struct copy_job *job, struct task *task, struct error *err);
void copy_job_end(struct copy_job *job);
