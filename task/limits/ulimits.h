/* The resource limits of --ulimit. They bind the command alone, so that none can fail a probe. */
#pragma once

#include "policy/process_policy.h"

/* In the supervisor, where root can still raise a hard limit. */
int ulimits_make_room(const struct process_policy *asked, struct error *err);
