/* One look at the host for a launch: what is to be out of sight, and what is installed. */
#pragma once

#include "core/policy.h"
#include "core/state.h"
#include "launcher/workspace.h"
#include "mounts/installed.h"
#include "mounts/secret_places.h"

struct host_survey {
	mount_table mounts;
	struct secret_places secret;
	installed_places installed;
};

/* `only_shown` is for a plan that will not run, for which nothing is made. */
int host_survey_take(const struct policy *policy, const struct state *state,
		     struct workspace workspace, bool only_shown, struct host_survey *survey,
		     struct error *err);
/* For a git job, which has no policy. */
int host_survey_take_bare(const struct state *state, const char *checkout,
			  struct host_survey *survey, struct error *err);
