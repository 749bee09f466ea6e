/* What the probes found, as the log, the JSON outputs and the messages put it. */
#pragma once

#include "common/json.h"
#include "probes/walls.h"

#define CAUSE_NOT_RUN "not_run"

struct findings {
	struct finding of[WALL_COUNT];
};

/* The wall's place in the table, or WALL_COUNT if there is none of that name. */
size_t wall_index(const char *name);

/* "held", "BREACHED", "not_enforced", "absent" or "inconclusive:<cause>". */
const char *finding_verdict(const struct finding *finding);
/* Whether a logged verdict tells of a probe that ran and did not find its wall. */
bool verdict_is_failure(const char *verdict);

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
