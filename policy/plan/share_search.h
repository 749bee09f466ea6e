/* Closes the ways out of the host's folders that a task is given: hard links and sockets. */
#pragma once

#include "policy/plan/plan.h"

/* Without Landlock 9, a read-only share is searched for sockets up to this many entries. */
enum { SOCKET_SEARCH_MOST = 100000 };

/* Call it once `mounts` has all its shares and covers. */
int share_search(const struct plan_request *request, struct mount_plan *mounts,
		 struct search_result *result, struct error *err);
