/* Reads a profile in Docker's JSON format into the rules that hold for a task on one machine. */
#pragma once

#include "base/pool.h"

#include <seccomp.h>

enum { PROFILE_ARGUMENTS = 6, PROFILE_RULES_MOST = 2000 };

/* The call meets the action if all of the conditions hold. No two are about one argument. */
struct profile_rule {
	const char *call;
	uint32_t action;
	unsigned condition_count;
	struct scmp_arg_cmp conditions[PROFILE_ARGUMENTS];
};

struct profile_rules {
	uint32_t otherwise;
	LIST(struct profile_rule) rules;
};

/* What "includes" and "excludes" can ask about, but for capabilities: a task has none. */
struct profile_machine {
	const char *architecture; /* as Go spells it */
	const char *release;	  /* the kernel's */
};

int profile_rules_read(const char *text, struct profile_machine machine,
		       struct profile_rules *profile, struct error *err);
