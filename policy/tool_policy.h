/* What the policy says about the task's tools: named caches, and profiles. */
#pragma once

#include "common/options.h"
#include "store/cache.h"

struct tool_policy {
	LIST(struct cache) caches;
};

/* Their settings are a struct policy_parser. */
option_handler tool_take_cache, tool_take_profile;
option_printer tool_print_cache;
