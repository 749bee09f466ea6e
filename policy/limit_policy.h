/* The limits that a policy asks for. Values are spelled as for Docker, and mean the same. */
#pragma once

#include "base/pool.h"

#include <stdint.h>

/* 0 for none. */
struct limit_policy {
	int64_t memory;
	int64_t cpu_thousandths;
	int64_t processes;
	int64_t disk;
};

/* As the options would take them back. */
const char *limit_memory_text(int64_t bytes);
strings limit_policy_describe(const struct limit_policy *limits);
