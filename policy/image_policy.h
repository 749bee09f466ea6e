/* What the policy says about the task's root, where that is an image. */
#pragma once

#include "common/options.h"

enum pull { PULL_MISSING, PULL_ALWAYS, PULL_NEVER };

struct image_policy {
	const char *reference; /* NULL for the host's root; a path in it is absolute */
	enum pull pull;
	const char *platform; /* NULL for this machine's */
	bool writable;
	const char *entrypoint; /* NULL for the image's own; "" for none */
};

/* Its settings are a whole policy. */
option_handler image_take_reference;
option_handler image_take_pull; /* an enum pull */

int image_policy_check(const struct image_policy *image, struct error *err);
void image_policy_describe(const struct image_policy *image, strings *lines);
