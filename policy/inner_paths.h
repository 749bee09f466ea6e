/*
 * Options that name a place inside, which the host need not have. Under the host's root, links
 * that no task made are followed as the host has them. An image has links of its own, so each
 * place is also kept as it was spelled, for an --image that comes later.
 */
#pragma once

#include "base/pool.h"

#include <stdbool.h>
#include <stdint.h>

/* What may follow the DEST of --tmpfs. */
struct scratch_terms {
	int64_t bytes; /* 0 for the size of every scratch folder */
	bool no_exec;
};

struct spellings {
	strings scratch;
	const char *directory;
	strings system_binds; /* of --ro-bind, which the host's root has no need of */
};

/* As the value of --tmpfs. */
const char *inner_scratch_text(const char *folder, struct scratch_terms terms);
