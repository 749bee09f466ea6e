/* The state folder: the audit log, the drain and the tasks. Only its owner may enter it. */
#pragma once

#include "core/error.h"

struct state {
	const char *path; /* with every link resolved */
	int folder;
	int tasks;
};

/* Where the state folder is, or would be. */
const char *state_location(void);
/* Where it is when no variable says otherwise. */
const char *state_default_location(void);
/* Opens the state folder, and makes it if need be. */
int state_open(struct state *state, struct error *err);
