/* Probing a sandbox that is not cordon's, from inside it. This is all that cordon-probe does. */
#pragma once

#include "cli/probe/lenient.h"
#include "common/options.h"
#include "task/probing/findings.h"

/* In front of the findings on standard output, which the sandbox may write to as well. */
#define REPORT_MARK "cordon-findings: "

struct foreign_settings {
	strings probe_paths;
	strings writable;
	struct url canary;
	bool json;
	const char *targets;
};

/* For settings that begin with a struct foreign_settings. */
extern const struct option foreign_options[];

/* Aims `foreign` at what the options name and at what is around the caller. */
void foreign_aim(struct foreign_targets *foreign, const struct foreign_settings *settings);
/* The value of --targets. */
json_t *targets_to_json(const struct foreign_targets *foreign);
/* Prints the findings as a table or as JSON, and returns the exit status. */
int foreign_report(const struct findings *findings, const char *run_id, bool json);
/* Probes the place where it stands. Returns the exit status. */
int foreign_probe_here(const struct foreign_settings *settings, struct error *err);
