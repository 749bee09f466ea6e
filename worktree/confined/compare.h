/* Confined: compares the files of a checkout with the tree that was made of them. */
#pragma once

#include "worktree/confined/leftovers.h"
#include "worktree/confined/packing.h"

/*
 * For the checkout that is entered. It notes the fate of all that is not in the tree, and the
 * repositories that it meets, in `packing`.
 */
int compare_checkout(struct packing *packing, const struct checkout *checkout,
		     const struct leftovers *leftovers, struct error *err);
/* Only looks for repositories, in a folder that is kept. Returns whether it holds any file. */
bool compare_search(struct packing *packing, const char *folder);
