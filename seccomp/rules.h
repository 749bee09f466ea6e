/*
 * The system call policy, as data. Each filter is a list of refusals, which look at arguments and
 * choose an errno, in front of an allowlist. What is on neither list gets ENOSYS, so that a program
 * falls back as it would on an older kernel. Only the build and the tests link this; cordon carries
 * the result.
 */
#pragma once

#include "seccomp/filter.h"

#include <seccomp.h>

/* In place of an errno: the call waits for the filter's listener to answer it. */
enum { HANDED_OVER = -1 };

/* clang-format off */
#define HAS(argument, bits) { argument, SCMP_CMP_MASKED_EQ, bits, bits }
/* The kernel reads an int from the low half of the register, whatever the high half holds. */
#define IS(argument, value) { argument, SCMP_CMP_MASKED_EQ, 0xffffffff, value }
#define IS_NOT(argument, value) { argument, SCMP_CMP_NE, value, 0 }
#define ABOVE(argument, value) { argument, SCMP_CMP_GT, value, 0 }
/* clang-format on */

/* `calls` is names with spaces between them. A condition whose `op` is 0 is unused. */
struct refusal {
	const char *calls;
	int code;
	struct scmp_arg_cmp when[2];
	uint32_t flags; /* instead of `when`: any of these in the first argument */
};

struct filter_rules {
	const struct refusal *refusals[6]; /* tables that end with an empty row; then NULL */
	const char *const *allowed;	   /* ends with NULL; NULL for every call */
	const char *also_allowed;	   /* or NULL */
};

const struct filter_rules *filter_rules(enum syscall_filter filter);

/* The filters from FILTER_PROXY on are no walls. helpers/filters.c has them, and borrows these. */
extern const struct filter_rules helper_filter_rules[FILTER_COUNT];
extern const struct refusal task_refusals[], root_task_refusals[];
