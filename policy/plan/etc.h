/* The files of /etc that describe the sandbox instead of the host: accounts and name service. */
#pragma once

#include "policy/plan/mounts.h"
#include "policy/process_policy.h"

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

/*
 * Who the task is inside, where --user or an image has a say. On the host that changes nothing.
 * `etc` comes with the default user, and with an image's lists if there is one. `images_user` may
 * be NULL, and never makes the task root. `etc->home` is set only for an account on those lists.
 */
int account_choose(const struct process_policy *asked, const char *images_user, struct etc *etc,
		   struct error *err);
void etc_add_files(struct mount_plan *plan, const struct etc *etc);
/* Those that lie over a mount of all /etc too, as in Docker; sorted. */
strings etc_network_files(void);
