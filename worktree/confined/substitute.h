/* Confined: a commit that carries the files of one that the host would refuse. */
#pragma once

#include "worktree/confined/trial.h"

struct substitute {
	const char *original;
	const char *root;   /* its parent if no ancestor of the original passes, or NULL */
	const char *merged; /* a second parent, or NULL */
	/* The result: */
	const char *commit; /* NULL if none passes */
	const char *parent; /* the newest on the original's first-parent line that passes */
	strings left_out;   /* the paths whose changes are not in it; "" if they are unknown */
};

/* The same original gives the same commit. */
void substitute_make(struct trial *trial, struct substitute *substitute);
