/* A drill's report, as JSON and as Markdown. */
#pragma once

#include "base/clock.h"
#include "cli/drill/run.h"

/* In the state folder: a copy of the last report. */
#define LAST_DRILL_FILE "drill.json"
#define QUARTER DAYS(92)

/* Adds "ts", "held", "walls" and "attempts" to `report`. */
void drill_report_fill(json_t *report, drill_steps steps, int64_t now);
/* The walls whose attempts were all skipped. */
strings drill_report_untried(const json_t *report);
const char *drill_report_markdown(const json_t *report);
