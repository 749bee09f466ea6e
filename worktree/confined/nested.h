/* The work in the repositories that a task made or cloned, in a checkout or its home. */
#pragma once

#include "worktree/confined/packing.h"

/*
 * Confined: saves those in packing->nested, those in the home, and any that they hold in turn. One
 * that cannot be saved gets a finding, and costs the others nothing.
 */
void nested_save(struct packing *packing);
