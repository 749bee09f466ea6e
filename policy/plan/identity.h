/*
 * Who a task is. An ordinary user's task is that user. Root's task is a stranger to the host: an
 * unused uid with no groups, to which the shared trees are idmapped. Neither is uid 0 inside,
 * unless --user says so.
 */
#pragma once

#include "common/caller.h"

struct identity {
	const char *name;
	struct owner inner;
	struct owner host;
	bool stranger;
};

struct identity identity_choose(void);
/* From outside: writes the id maps of the user namespace that `init` is in. */
int identity_map(const struct identity *identity, pid_t init, struct error *err);
/* In init, once it is mapped. It keeps its capabilities, as it gives up no uid 0 in there. */
int identity_assume(const struct identity *identity, struct error *err);
/* Adds the likely cause, and its fix, to a failure to make or use a user namespace. Returns -1. */
int identity_explain(struct error *err);
/* fail_errno(), and then that. */
#define fail_over_identity(err, ...) \
	(error_set(err, STATUS_FAILED, errno, __VA_ARGS__), identity_explain(err))
