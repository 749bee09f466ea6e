#include "cli/init/ignored.h"

#include "base/text.h"
#include "common/lines.h"

#include <fnmatch.h>

enum { PATTERN_MOST = 256 };

static bool matches(char *pattern, const char *path, bool is_folder)
{
	const char *slash = strrchr(path, '/');

	if (text_ends_with(pattern, "/")) {
		if (!is_folder)
			return false;
		pattern[strlen(pattern) - 1] = '\0';
	}

	const char *at_any_depth = strchr(pattern, '/') ? text_after(pattern, "**/") : pattern;

	if (at_any_depth && !strchr(at_any_depth, '/'))
		return fnmatch(at_any_depth, slash ? slash + 1 : path, 0) == 0;
	return fnmatch(at_any_depth ? at_any_depth : pattern + (pattern[0] == '/'), path,
		       FNM_PATHNAME) == 0;
}

bool ignored_by(const char *patterns, const char *path, bool is_folder, bool otherwise)
{
	bool ignored = otherwise;

	for (struct lines lines = lines_of_text(patterns); lines_next(&lines);) {
		char line[PATTERN_MOST] = "";

		if (lines.length >= sizeof line || lines.text[0] == '#')
			continue;

		char *pattern = text_trim(memcpy(line, lines.text, lines.length));
		bool negated = pattern[0] == '!';

		if (matches(pattern + negated, path, is_folder))
			ignored = !negated;
	}
	return ignored;
}
