/*
 * On the host: keeps the source quick. Each saved task leaves a pack and a loose ref, every later
 * git opens them all, and nothing says that the user will ever run a gc. So now and then a save
 * merges the small packs into one, and has git pack the refs.
 *
 * This is no gc. It does not ask what is reachable: the new pack has every object of the old ones,
 * and is on the disk before they go. A git that misses a pack looks for the object again.
 */
#pragma once

#include "worktree/worktree.h"

/* Most calls only list three directories. A failure costs speed alone, and is not reported. */
void compact_source(const struct worktree *worktree);
/* Before a launch: the same, but only with hundreds of packs, which each git would pay for. */
void compact_backlog(const struct worktree *worktree);
