/* The files of /etc that describe the sandbox instead of the host: accounts and name service. */
#pragma once

#include "policy/plan/mounts.h"

struct etc {
	const char *user;
	struct owner id;
	const char *home;
	const char *hostname;
	const char *hosts; /* more lines for /etc/hosts */
	/* Those of an image, which are added to; NULL under the host's root. */
	const char *passwd;
	const char *group;
	bool is_listed; /* the user is one of the image's */
};

void etc_add_files(struct mount_plan *plan, const struct etc *etc);
