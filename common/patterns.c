#include "common/patterns.h"

#include "base/text.h"

#include <fnmatch.h>

/* Not in the pool, as it is asked for each entry of a workspace. */
bool name_matches(const char *name, const char *patterns)
{
	char pattern[128];

	for (size_t length; *patterns; patterns += length + (patterns[length] == ' ')) {
		length = strcspn(patterns, " ");
		if (*patterns != *name && !strchr("*?[", *patterns))
			continue;
		text_copy(pattern, length < sizeof pattern ? length + 1 : sizeof pattern, patterns);
		if (fnmatch(pattern, name, 0) == 0)
			return true;
	}
	return false;
}
