/*
 * Who a task is. Its user namespace maps one uid and one gid. An ordinary user's task is that user.
 * Root's task is an unmapped uid: one that no account or file of the host has, with no groups, to
 * which the shared trees are idmapped. Neither is uid 0 inside, unless --user says so.
 */
#pragma once

#include "base/user.h"

struct identity {
	const char *name; /* for the planner alone */
	struct owner inner;
	struct owner host;
	bool is_unmapped;
};

/* From outside: writes the id maps of the user namespace that `init` is in. */
int identity_map(const struct identity *identity, pid_t init, struct error *err);
/* In init, once it is mapped. It keeps its capabilities, as it gives up no uid 0 in there. */
int identity_assume(const struct identity *identity, struct error *err);
