/* Grants: the host paths that a task is given, in each of the spellings that name one. */
#pragma once

#include "base/pool.h"

#include <stdbool.h>
#include <sys/types.h>

enum grant_kind { GRANT_FILES, GRANT_SOCKET, GRANT_DEVICE };

struct grant {
	const char *source;  /* with every link resolved */
	const char *spelled; /* absolute, but otherwise as the user wrote it */
	const char *target;  /* where it appears inside */
	bool moved;	     /* the user named the target */
	bool writable;
	bool paired;  /* by --bind, --ro-bind or --guarded-bind */
	bool guarded; /* by the last */
	enum grant_kind kind;
	dev_t device;
	/* Of a container's volume, "" for an anonymous one; else NULL. No option can set it. */
	const char *volume;
};

/* The option that gave it, without the dashes. */
const char *grant_option(const struct grant *grant);
/* Whether it is one of the top-level folders that every task sees. */
bool is_system_folder(const char *path);
bool is_in_a_system_folder(const char *path);

struct policy;

/* Where the grants and the mirrors go. */
strings grants_targets(const struct policy *policy);
