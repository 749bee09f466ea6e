/* Who the task is inside, where --user or an image has a say. On the host that changes nothing. */
#pragma once

#include "policy/plan/etc.h"
#include "policy/process_policy.h"

/*
 * `etc` comes with the default user, and with an image's lists if there is one. `images_user` may
 * be NULL, and never makes the task root. `etc->home` is set only for an account on those lists.
 */
int account_choose(const struct process_policy *asked, const char *images_user, struct etc *etc,
		   struct error *err);
