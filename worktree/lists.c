#include "worktree/lists.h"

#include "base/files.h"
#include "common/patterns.h"

#include <fnmatch.h>

bool same_name(const char *one, const char *other)
{
	return one && other && text_equal(one, other);
}

const char *first_word(const char *line)
{
	return pool_slice(line, strcspn(line, " "));
}

void add_leading_object(strings *objects, const struct repository *source, const char *line)
{
	const char *object = pool_slice(line, strspn(line, TEXT_HEX));

	if (repository_is_object_name(source, object))
		APPEND(*objects, object);
}

bool matches_any(const char *const *patterns, const char *text, int flags)
{
	while (*patterns && fnmatch(*patterns, text, flags) != 0)
		patterns++;
	return *patterns;
}

bool list_has_match(strings items, const char *patterns)
{
	FOR_EACH (item, items)
		if (name_matches(*item, patterns))
			return true;
	return false;
}

strings list_of(const char *item)
{
	strings list = { 0 };

	strings_extend(&list, ARGUMENTS(item));
	return list;
}

strings list_from_file(const char *path, size_t most, char separator)
{
	size_t size;
	const char *text = read_file(AT_FDCWD, path, most, &size);

	return text ? text_split(text, size, separator) : (strings){ 0 };
}

strings list_values(const json_t *object)
{
	strings values = { 0 };

	FOR_EACH_MEMBER (name, value, object)
		if (json_is_string(value))
			APPEND(values, pool_copy(json_string_value(value)));
	return values;
}

strings list_excluding(strings tips, strings excluded)
{
	strings revisions = { 0 };

	strings_extend(&revisions, tips.items);
	FOR_EACH (object, excluded)
		APPEND(revisions, pool_format("^%s", *object));
	return revisions;
}

static strings select_items(strings items, strings sorted, bool wanted)
{
	strings kept = { 0 };

	FOR_EACH (item, items)
		if (strings_contain(sorted, *item) == wanted)
			APPEND(kept, *item);
	return kept;
}

strings list_among(strings items, strings sorted)
{
	return select_items(items, sorted, true);
}

strings list_without(strings items, strings sorted)
{
	return select_items(items, sorted, false);
}

strings list_newest(strings lines)
{
	strings parents = { 0 };
	strings commits = { 0 };

	FOR_EACH (line, lines) {
		APPEND(commits, first_word(*line));
		strings_extend(&parents, text_words(*line + strcspn(*line, " ")).items);
	}
	strings_sort_unique(&parents);
	return list_without(commits, parents);
}
