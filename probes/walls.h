/*
 * The wall table. Before each command, the process that is about to become that command tries what
 * each wall forbids, and sends the supervisor a finding for each. So a probe has the command's
 * namespaces, filter, credentials and environment, and no wall needs to know what a probe is.
 */
#pragma once

#include "probes/targets.h"
#include "probes/verdict.h"

/* Long enough for a first launch that loads kernel modules on a busy machine. */
#define PROBE_WAIT_SECONDS 30

/* All of init's command line, and the name that it gives itself. */
#define INIT_TITLE "cordon-init"

struct wall {
	const char *name;
	const char *blocks;
	struct finding (*probe)(const struct probe_targets *targets);
	bool is_occasional; /* only some runs have it, and the others do not name it */
};

enum { WALL_COUNT = 26 };

extern const struct wall walls[WALL_COUNT];

/* The cause for a --probe-path that the task cannot see, which is misuse and no drift. */
#define CAUSE_PATH_NOT_VISIBLE "path_not_visible"

/* Inside: runs every probe, sends each finding on `channel` at once, and then shuts that side. */
int probes_run(const struct probe_targets *targets, int channel);
