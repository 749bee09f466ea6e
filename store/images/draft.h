/*
 * Where a pull works. Each name has one folder, whose lock makes pulls of that name take turns.
 * A folder whose lock is free was left by a process that died, and anyone may remove it.
 */
#pragma once

#include "common/state.h"

struct draft {
	const struct state *state;
	const char *turn; /* the locked folder */
	int lock;
	const char *path; /* a new folder within it; like `turn`, relative to the state folder */
};

/* Makes the store if need be, and waits for its turn. */
int draft_begin(const struct state *state, const char *key, struct draft *draft, struct error *err);
void draft_end(struct draft *draft);
/* Removes what was left behind. */
int drafts_sweep(const struct state *state, struct error *err);
