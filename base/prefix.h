/* Searching a sorted list of strings by how they start. */
#pragma once

#include "base/text.h"

/* What follows `prefix` in the first item that starts with it, or NULL. */
static inline const char *strings_after(strings sorted, const char *prefix)
{
	size_t low = 0;

	for (size_t high = sorted.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(sorted.items[middle], prefix) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < sorted.count ? text_after(sorted.items[low], prefix) : NULL;
}
