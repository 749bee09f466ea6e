/* Confined: the work in the worktrees that a task made with `git worktree add`. */
#pragma once

#include "worktree/confined/packing.h"

/* Before the main checkout is saved, which is to leave their folders alone. */
checkout_list further_find(struct packing *packing);
/* One that cannot be saved gets a finding, and costs the others nothing. */
void further_save(struct packing *packing, checkout_list worktrees);

/*
 * Enters a checkout besides the main one, and commits what is uncommitted there. `own` gets its
 * HEAD as the parent, that commit or else the parent as the head, and any "stash/staged".
 */
int further_commit(struct packing *packing, struct checkout *checkout, struct packing *own,
		   struct error *err);
