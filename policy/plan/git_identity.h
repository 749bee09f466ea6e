/*
 * The user's global settings, as far as worktree/host/config.c carries them, for the repositories
 * that a task makes or clones for itself.
 */
#pragma once

#include "base/pool.h"

/* A git configuration that stands in for the system's, and includes it. */
const char *git_identity_config(strings withheld);
