/* What a tool can make again, and may therefore be deleted without asking. */
#pragma once

#include <stdbool.h>

/*
 * Whether the entry `name` of the open `folder` is such, by a table of names or by a CACHEDIR.TAG
 * in it. It is only for what git ignores: a tracked node_modules is work. It follows no link.
 */
bool is_rebuildable(int folder, const char *name);
/* The same for an entry that is known to be no folder, at less cost. */
bool is_rebuildable_name(const char *name);
