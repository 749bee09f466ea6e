/* What the host and the git job must agree on, besides the job's order. */
#pragma once

#include "base/pool.h"

/* In origin/: the names of the filters, lent or withheld, one a line. */
#define WITHHELD_FILTERS "withheld-filters"
/*
 * In origin/: the commit that was checked out. It is made before anything but git has written to
 * the checkout: see confined/adding.c.
 */
#define CHECKOUT_STAMP "checked-out"

/* For a file of ignore rules or attributes. `path` is relative to the checkout. */
const char *git_pattern_for(const char *path);
/* The folders of a task's home in which nested repositories are looked for; sorted. */
strings home_folders_to_search(int parent, const char *home);
