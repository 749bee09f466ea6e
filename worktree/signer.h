/* The programs that sign a commit or check a signature: all that a merge may start of the user's.
 */
#pragma once

#include "worktree/repository.h"

/*
 * Adds options for git that put out of action each of them that a task could have written. Returns
 * why, for the message if git then fails, or NULL if there is none.
 */
const char *signer_guard(const struct repository *source, strings settings, strings *options);
