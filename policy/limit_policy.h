/* The limits that a policy asks for. Values are spelled as for Docker, and mean the same. */
#pragma once

#include "common/options.h"

#include <stdint.h>

/* 0 for none. */
struct limit_policy {
	int64_t memory;
	int64_t cpu_thousandths;
	int64_t processes;
	int64_t disk;
};

/* Each sets an int64_t. */
option_handler limit_take_memory, limit_take_cpus, limit_take_processes, limit_take_disk;
option_printer limit_print_size, limit_print_cpus, limit_print_count;

/* As the options would take them back. */
const char *limit_memory_text(int64_t bytes);
strings limit_policy_describe(const struct limit_policy *limits);
