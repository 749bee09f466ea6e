/* New lists of strings from old ones, which stay as they are. */
#pragma once

#include "base/text.h"

/* The items of several arrays, each of which ends with NULL or is NULL. */
#define CONCAT(...)                                                 \
	strings_concat((const char *const *const[]){ __VA_ARGS__ }, \
		       COUNT(((const char *const *const[]){ __VA_ARGS__ })))
strings strings_concat(const char *const *const *arrays, size_t count);
/* With no duplicates, for strings_contain(). */
strings strings_sorted(strings list);
strings strings_map(strings list, const char *(*change)(const char *item));
/* Those that pass a test such as path_within(). */
strings strings_where(strings list, bool (*test)(const char *item, const char *operand),
		      const char *operand);
strings strings_not_starting(strings list, const char *prefix);
/* What follows `prefix`, of those that start with it. */
strings strings_behind(strings list, const char *prefix);
