/*
 * A user's profile, as a second filter on top of cordon's own. The kernel runs both and takes the
 * harsher verdict, so a profile can only take away.
 */
#pragma once

#include "policy/policy.h"
#include "seccomp/filter.h"

int profile_compile(const struct syscall_policy *profile, struct profile *program,
		    struct error *err);
