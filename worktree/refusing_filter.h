/* The clean filter that a task's git has in place of each withheld one. */
#pragma once

/* In a private git directory: the script, which takes a path of the checkout. */
#define REFUSING_FILTER "refusing-filter"
/* Beside it and in origin/: "BLOB PATH" for each filtered file that --copy brought in the clear. */
#define COPIED_IN_CLEAR "copied-in-clear"

extern const char refusing_filter_script[];
