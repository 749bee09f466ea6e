/*
 * The wall table. Before each command, the process that is about to become that command tries what
 * each wall forbids, and sends the supervisor a finding for each. So a probe has the command's
 * namespaces, filter, credentials and environment, and no wall needs to know what a probe is.
 */
#pragma once

#include "core/pool.h"
#include "mounts/plan.h"
#include "probes/verdict.h"

#include <stdint.h>

/* Long enough for a first launch that loads kernel modules on a busy machine. */
#define PROBE_WAIT_SECONDS 30

/* A folder that must not be writable. */
struct canary {
	const char *host;
	const char *inner;
	bool users; /* from --probe-path */
};

/* What the probes aim at. All of it is ours and worthless. */
struct probe_targets {
	const char *run_id;
	const struct mount_plan *mounts;
	LIST(struct canary) canaries;
	const char *canary_name; /* of the file that the probe tries to create */
	const char *unlisted_name;
	uint16_t witness_port;
};

struct wall {
	const char *name;
	const char *blocks;
	struct finding (*probe)(const struct probe_targets *targets);
};

enum { WALL_FS_CONFINEMENT, WALL_EGRESS_POLICY, WALL_COUNT };

extern const struct wall walls[WALL_COUNT];

/* The cause for a --probe-path that the task cannot see, which is misuse and no drift. */
#define CAUSE_PATH_NOT_VISIBLE "path_not_visible"

/* Inside: runs every probe, and sends each finding on `channel` as soon as it is known. */
int probes_run(const struct probe_targets *targets, int channel);
