/* Runs the confined ends of a copy (helpers/copy_order.h), and waits for them. */
#pragma once

#include "cli/docker/view.h"
#include "helpers/copy_order.h"

struct copy_job {
	struct copy_order inner; /* the container's end */
	/* The other end is a folder of the host's, or else a stream. */
	struct copy_order outer;
	int folder;
	int stream;
	int64_t bytes; /* of the stream, afterwards */
};

/* A visitor, whose context is the job. It says what was left out. */
view_visitor copiers_run;
