/* The work in the repositories that a task made or cloned, in a checkout or its home. */
#pragma once

#include "worktree/confined/packing.h"

/*
 * Confined: saves those in packing->nested, those in the home, and any that they hold in turn. One
 * that cannot be saved gets a finding, and costs the others nothing.
 */
void nested_save(struct packing *packing);
/* On the host: whether that would search any folder of the home in the task's `folder`. */
bool nested_may_be_in_home(int folder);
