/*
 * Dependencies that a project names by a path outside its checkout, such as ../lib. Anybody may
 * have written its manifests, so these are only ever suggested to the user, and never shared.
 */
#pragma once

#include "base/pool.h"

struct sibling {
	const char *path;     /* absolute */
	const char *manifest; /* from the top of the checkout */
};

typedef LIST(struct sibling) siblings;

/*
 * Those that are a package on the host, and theirs in turn. It looks at `top`, two folders down
 * and at `start`, and follows no link.
 */
siblings siblings_find(const char *top, const char *start);
/* What looks like an absolute path, or one that goes up, in a manifest of any format. */
strings siblings_named_in(const char *text);
/* An absolute path as it is spelled from the folder `top`. */
const char *sibling_from(const char *top, const char *path);
