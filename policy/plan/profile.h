/*
 * A user's profile, as a second filter on top of cordon's own. The kernel runs both and takes the
 * harsher verdict, so a profile can only take away.
 *
 * A compiled program is hexadecimal text, which can pass through an exec as one argument. The
 * empty text is no filter.
 */
#pragma once

#include "policy/policy.h"

int profile_compile(const struct syscall_policy *profile, const char **program, struct error *err);
