/*
 * Patterns for absolute paths. Each name is a shell pattern, or "**" for any number of folders. A
 * path is matched a name at a time, so that a search knows which folders it need not enter, and the
 * time is linear however many "**" there are.
 */
#pragma once

#include "base/pool.h"

#include <stdbool.h>
#include <stdint.h>

#define WILDCARDS "*?["

struct path_pattern {
	const char *text;
	strings names;
	bool folders_only; /* it ends with a slash */
};

/* Bit N says that the path so far can stand for the pattern's first N names. */
typedef uint64_t pattern_state;
#define PATTERN_AT_ROOT ((pattern_state)1)

/* `folder` is taken literally, and `rest` is a pattern below it with no "..". */
int path_pattern_make(const char *folder, const char *rest, struct path_pattern *pattern,
		      struct error *err);
/* One name further down. With `must_name`, a "**" does not stand for it. */
pattern_state path_pattern_step(const struct path_pattern *pattern, pattern_state state,
				const char *name, bool must_name);
bool path_pattern_matches(const struct path_pattern *pattern, pattern_state state, bool is_folder);
/* Whether it could match something further down. */
bool path_pattern_goes_on(const struct path_pattern *pattern, pattern_state state);
