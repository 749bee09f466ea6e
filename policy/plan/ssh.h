/*
 * ssh refuses to start if a file that its system-wide settings include belongs to neither root nor
 * the user, and inside root's files are nobody's. So each is covered by a copy that is the task's.
 */
#pragma once

#include "policy/plan/mounts.h"

/* Call it after the hides: only what the task could read anyway is copied. */
void ssh_copy_includes(struct mount_plan *plan);
/* The patterns that a file's Include lines name. */
strings ssh_includes(const char *text);
