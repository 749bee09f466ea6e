/*
 * Copies files out of a task's worktree, which the task may be changing meanwhile. Each step goes
 * from a descriptor and follows no link, and each name is made anew, so nothing is written through.
 */
#pragma once

#include "core/error.h"

#include <stdbool.h>

enum { COPY_DEPTH_MOST = 64 };

/* `path` is relative to the folder `top`, and has no "..". `target` must not exist. */
int copy_out(int top, const char *path, const char *target, struct error *err);
/* Whether a link stays within a copy; `depth` is 1 for an entry of its top folder. */
bool link_stays_inside(const char *text, int depth);
