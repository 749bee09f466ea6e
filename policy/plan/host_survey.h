/* One look at the host for a launch: what is to be out of sight, and what is installed. */
#pragma once

#include "common/state.h"
#include "policy/plan/installed.h"
#include "policy/plan/secret_places.h"
#include "policy/plan/workspace.h"
#include "policy/policy.h"

struct host_survey {
	mount_table mounts;
	struct secret_places secret;
	strings shut; /* the caller's folders in which no credential store could be looked for */
	installed_places installed;
};

/* `only_shown` is for a plan that will not run, for which nothing is made. */
int host_survey_take(const struct policy *policy, const struct state *state,
		     struct workspace workspace, bool only_shown, struct host_survey *survey,
		     struct error *err);
/* For a git job that runs no filter, and so has no policy. */
int host_survey_take_bare(const struct state *state, const struct git_order *order,
			  struct host_survey *survey, struct error *err);
