/* The files of /etc that describe the sandbox instead of the host: accounts and name service. */
#pragma once

#include "mounts/plan.h"

/* `hosts` is more lines for /etc/hosts. */
void etc_add_files(struct mount_plan *plan, const char *name, struct owner user, const char *home,
		   const char *hosts);
