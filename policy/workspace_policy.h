/* What the policy says about the workspace: what is carried into it, and what is protected. */
#pragma once

#include "common/flagged.h"
#include "common/options.h"

struct workspace_policy {
	bool dirty;
	bool all_objects;
	bool hooks;
	strings copies; /* host paths, with every link resolved but a last one */
	struct flag_rules flags;
};

/* Their settings are a struct policy_parser. */
option_handler workspace_take_copy, workspace_take_pattern;
