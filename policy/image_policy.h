/* What the policy says about the task's root, where that is an image. */
#pragma once

#include "common/options.h"

struct image_policy {
	const char *reference; /* NULL for the host's root; a path in it is absolute */
	const char *platform;  /* NULL for this machine's */
	bool writable;
};

/* Its settings are a struct policy_parser. */
option_handler image_take_reference;
void image_describe_platform(const void *settings, strings *lines);
