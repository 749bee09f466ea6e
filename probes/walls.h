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

struct wall {
	const char *name;
	const char *blocks;
	struct finding (*probe)(const struct probe_targets *targets);
	bool is_occasional; /* only some runs have it, and the others do not name it */
};

enum { WALL_COUNT = 26 };

extern const struct wall walls[WALL_COUNT];

struct findings {
	struct finding of[WALL_COUNT];
};

/* The cause for a --probe-path that the task cannot see, which is misuse and no drift. */
#define CAUSE_PATH_NOT_VISIBLE "path_not_visible"

/* The wall's place in the table, or WALL_COUNT if there is none of that name. */
size_t wall_index(const char *name);
/* Inside: runs every probe, sends each finding on `channel` at once, and then shuts that side. */
int probes_run(const struct probe_targets *targets, int channel);

struct findings findings_all(struct finding finding);
bool findings_block(const struct findings *findings);
bool findings_name_wall(const struct findings *findings, size_t index);
/* A key for each wall, with its verdict. */
json_t *findings_verdicts(const struct findings *findings);
/* A key for each wall that did not hold, with what was tried and what came back; or NULL. */
json_t *findings_details(const struct findings *findings);
/* Back from an object that has the verdicts as keys, and the details under "details". */
struct findings findings_from_json(const json_t *record);
/* One line on standard error for each wall that did not hold. */
void findings_complain(const struct findings *findings);
