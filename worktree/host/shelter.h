/*
 * What keeps a crash from leaving anything in the source. git removes its lock files on SIGTERM,
 * but not one that it is just making, and nobody could tell that from the lock of the user's own
 * git. So a git that takes locks is left to finish, and whoever takes the task up waits for it.
 */
#pragma once

#include "worktree/worktree.h"

/* program_run() for such a git. It outlives cordon, and holds a lock on the task's `folder`. */
int shelter_run(const char *folder, struct program git, struct error *err);
/* Waits for those that an earlier holder of the task has left running. */
int shelter_await(const char *folder, struct error *err);
/* After that: takes out of the source the drafts and locks that can only be this task's. */
void shelter_clear(const struct worktree *worktree);
