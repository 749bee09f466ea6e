/* The clean filter that a task's git has in place of each withheld one. */
#pragma once

#include "worktree/host/filter_script.h"

/* In a private git directory: the script, which takes a path of the checkout. */
#define REFUSING_FILTER "refusing-filter"
/* Beside it and in origin/: "BLOB PATH" for each filtered file that --copy brought in the clear. */
#define COPIED_IN_CLEAR "copied-in-clear"
/* Among the filters' notes: each path that it has refused, ended by a NUL. */
#define REFUSED_PATHS FILTER_NOTES "/refused"

extern const char refusing_filter_script[];
