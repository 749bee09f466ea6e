/*
 * The processes of a task, found with no cgroup: whatever descends from its init. None can leave
 * that family, as the kernel hands a PID namespace's orphans to its init. The supervisor takes one
 * census after another, so nothing here uses the pool.
 */
#pragma once

#include "base/process.h"
#include "common/process_id.h"

/* Every process that /proc shows, in the order of their parents. */
struct census {
	struct process_facts *items;
	size_t count;
};

#define autocensus __attribute__((cleanup(census_free)))

int census_take(struct census *census, struct error *err);
void census_free(struct census *census);

typedef void census_visitor(const struct process_facts *process, void *context);

/* Visits `init` and its descendants, parents first. Returns false if it is not there any more. */
bool census_visit(const struct census *census, struct process_id init, census_visitor *visit,
		  void *context);

struct activity {
	int64_t cpu;	   /* milliseconds, with those of the children that have been waited for */
	bool wants_to_run; /* some thread waits for a core or a disk */
};

bool census_activity(const struct census *census, struct process_id init,
		     struct activity *activity);
/*
 * A number that changes when the task writes or uses its network. It is for the reaper, which
 * cannot count the streams and the proxy's bytes, and errs towards change.
 */
int64_t census_traffic(const struct census *census, struct process_id init);
