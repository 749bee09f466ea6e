/*
 * The files that a set-up left in a checkout, and that git neither tracks nor ignores. They are no
 * task's work, so the task's git is told to ignore them, and the save leaves them out. One that a
 * task has changed is its work after all.
 */
#pragma once

#include "worktree/worktree.h"

/* In origin/: their paths or their folders', relative to the checkout and each ended by a NUL. */
#define GIVEN_PATHS "given"

/* Of such a file, which may be hostile or missing. */
strings given_paths_read(const char *file);
int given_paths_write(const char *file, strings paths, struct error *err);
/* For a task that is paused or gone: those of its own, or the parts of them, that it has left
 * alone. */
strings given_paths_untouched(const struct worktree *part);
