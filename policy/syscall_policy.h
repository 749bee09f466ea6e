/* The user's own system call profile. It is read once, so what is hashed is what is compiled. */
#pragma once

#include "common/options.h"

struct syscall_policy {
	const char *file; /* NULL for none */
	const char *text;
};

/* Its settings are a struct policy_parser. */
option_handler syscall_take_profile;
option_printer syscall_print_profile;
