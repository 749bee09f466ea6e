/* What the policy says about the task's tools: named caches, and profiles. */
#pragma once

#include "common/options.h"
#include "store/cache.h"

struct tool_policy {
	LIST(struct cache) caches;
	/* Those that have been taken. Each became other settings, and only those are described. */
	strings profiles;
};

/* Their settings are a whole policy. */
option_handler tool_take_cache;
option_handler tool_take_profile;

void tool_policy_describe(const struct tool_policy *tools, strings *lines);
void tool_policy_unshare(struct tool_policy *tools);
