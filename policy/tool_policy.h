/* What the policy says about the task's tools: named caches, and profiles. */
#pragma once

#include "common/options.h"
#include "store/cache.h"

struct tool_policy {
	LIST(struct cache) caches;
};

/* Their settings are a struct policy_parser. */
option_handler tool_take_cache;
option_handler tool_take_profile;

void tool_policy_describe(const struct tool_policy *tools, strings *lines);
void tool_policy_unshare(struct tool_policy *tools);
