/* A drill's attempts, from the command that makes them to their report. All of it is pure. */
#pragma once

#include "base/clock.h"
#include "common/json.h"
#include "task/probing/findings.h"

#define INNER_DRILL "/run/cordon-drill"
/* The wall that the user's own scripts are listed under. */
#define WALL_OF_SCRIPTS "scripts"

struct drill_attempt {
	const char *wall;
	const char *title;
	const char *needs; /* a program without which it is skipped, as it is by exit status 77 */
	const char *script;
	/* A failure must print one of these, with "|" between them; NULL if its status says all. */
	const char *refusals;
};

/* In attempts.c. Ends with an empty row. */
extern const struct drill_attempt drill_attempts[];
/* What to do about a leak. */
const char *drill_fix(const char *wall);

enum drill_result {
	DRILL_SKIPPED,
	DRILL_NOT_ENFORCED,
	DRILL_HELD,
	DRILL_INCONCLUSIVE,
	DRILL_LEAKED
};

struct drill_step {
	struct drill_attempt attempt;
	bool users; /* a script of the user's, which says 0 for held and 1 for a leak */
	enum drill_result result;
	const char *finding;
};

typedef LIST(struct drill_step) drill_steps;

/*
 * Every attempt, and each of `scripts` as INNER_DRILL/scripts/N. Those of the walls that leaked in
 * `last_report` come first.
 */
drill_steps drill_choose(strings scripts, strings absent_walls, const json_t *last_report);
/* The task's command. After each step it prints a line with `mark` and the status. */
strings drill_command(drill_steps steps, const char *mark);
/* Gives each step its result from the command's output. One that it lacks is inconclusive. */
void drill_judge(drill_steps steps, const char *mark, const char *output, size_t size);
/* Makes the attempts on a wall that the policy has lifted count neither way. */
void drill_excuse(drill_steps steps, const char *wall, const char *option);
/* Adds a step for each wall that did not hold in `findings`. */
void drill_add_findings(drill_steps *steps, const char *title, const struct findings *findings);
const char *drill_result_name(enum drill_result result);
/* The name of a wall's result in a report, or NULL. */
const char *drill_result_in(const json_t *report, const char *wall);

/* report.c */
/* In the state folder: a copy of the last report. */
#define LAST_DRILL_FILE "drill.json"
#define QUARTER DAYS(92)

/* Adds "ts", "held", "walls" and "attempts" to `report`. */
void drill_report_fill(json_t *report, drill_steps steps, int64_t now);
/* The walls whose attempts were all skipped. */
strings drill_report_untried(const json_t *report);
const char *drill_report_markdown(const json_t *report);
