/* How the command finds itself: its user, its host name and its resource limits, as in Docker. */
#pragma once

#include "base/pool.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

struct ulimit {
	bool given;
	struct rlimit values;
};

struct process_policy {
	/* Each a name or a number; NULL for the default. */
	const char *user;
	const char *group;
	const char *hostname;
	struct ulimit ulimits[RLIM_NLIMITS];
	int64_t shared_memory; /* bytes; 0 for the size of every scratch folder */
};

/* As --ulimit would take it back. */
const char *ulimit_text(int resource, struct rlimit values);
