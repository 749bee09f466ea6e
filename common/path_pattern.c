#include "common/path_pattern.h"

#include "base/path.h"
#include "base/text.h"

#include <fnmatch.h>
#include <limits.h>

enum { NAMES_MOST = 60 }; /* a pattern_state has a bit for each, and a few more */

static const char *quoted(const char *path)
{
	char *text = pool_zeroed(2 * strlen(path) + 1);

	for (char *at = text; *path; *at++ = *path++)
		if (strchr(WILDCARDS "\\", *path))
			*at++ = '\\';
	return text;
}

int path_pattern_make(const char *folder, const char *rest, struct path_pattern *pattern,
		      struct error *err)
{
	if (strstr(pool_format("/%s/", rest), "/../"))
		return fail(err, "a pattern cannot have .. there; write the path without it");
	if (strlen(folder) + strlen(rest) >= PATH_MAX)
		return fail(err, "a pattern can have at most %d bytes, with its folder", PATH_MAX);

	const char *text = path_tidy(rest + strspn(rest, "/"), quoted(folder));

	if (path_depth(text) > NAMES_MOST)
		return fail(err, "a pattern can be at most %d folders deep", NAMES_MOST);
	pattern->folders_only = text_ends_with(rest, "/");
	pattern->text = pool_format("%s%s", text, pattern->folders_only ? "/" : "");
	pattern->names = text_pieces(text, '/');
	/* As in git, that is all within the folder, and not the folder itself. */
	if (text_ends_with(text, "/**"))
		APPEND(pattern->names, "*");
	return 0;
}

pattern_state path_pattern_step(const struct path_pattern *pattern, pattern_state state,
				const char *name, bool must_name)
{
	pattern_state next = 0;

	for (size_t i = 0; i < pattern->names.count && state >> i; i++) {
		const pattern_state here = PATTERN_AT_ROOT << i;

		if (!(state & here))
			continue;
		if (text_equal(pattern->names.items[i], "**")) {
			state |= here << 1;
			next |= must_name ? 0 : here;
		} else if (fnmatch(pattern->names.items[i], name, 0) == 0) {
			next |= here << 1;
		}
	}
	return next;
}

bool path_pattern_matches(const struct path_pattern *pattern, pattern_state state, bool is_folder)
{
	return state >> pattern->names.count && (is_folder || !pattern->folders_only);
}

bool path_pattern_goes_on(const struct path_pattern *pattern, pattern_state state)
{
	return state & ((PATTERN_AT_ROOT << pattern->names.count) - 1);
}
