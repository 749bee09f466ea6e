/* What the user has set up for an agent on the host. A task's copy of it is never read here. */
#pragma once

#include "policy/agents/agents.h"

/* Where the user has `path`, which a variable may have moved. */
const char *users_path(const struct agent *agent, const char *path);
/*
 * The base URLs that the settings of the policy's agents name for the variable `key`. `vendor` is
 * whose key that is, by opencode's name for it.
 */
strings users_bases(const struct policy *policy, const char *key, const char *vendor);
