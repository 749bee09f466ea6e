/*
 * What no task may see unless a grant names it, under every name that it has on the host. The mount
 * plan hides these and the probes look for them, each on its own.
 */
#pragma once

#include "mounts/table.h"

struct secret_places {
	strings homes; /* and a linked worktree's main checkout. Toolchains come back from them. */
	strings secrets; /* credential stores, and what the policy hides */
	strings state;
};
