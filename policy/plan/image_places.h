/*
 * The places inside that a policy names follow an image's links, as /lib leads to /usr/lib. The
 * image is hostile, so that must not change which of them lies in which: a read-only grant could
 * be led out of the writable one that it is meant to cover.
 */
#pragma once

#include "policy/policy.h"

/* In the policy itself, so that the probes look where the mounts are. `workspace` may be NULL. */
int image_places_follow(struct policy *policy, const char *root, const char *workspace,
			struct error *err);
