/* The part of a task's plan that serves its tools: toolchains, caches and git's settings. */
#pragma once

#include "policy/plan/plan.h"

/* After the grants, and before anything is hidden. Nothing within `withheld` comes back. */
int tools_plan(const struct plan_request *request, struct layout *layout, strings withheld,
	       strings *environment, struct error *err);
