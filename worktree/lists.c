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

const char *entry_path(const char *entry)
{
	return entry + strcspn(entry, "\t") + 1;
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
	return strings_where(items, name_matches, patterns).count > 0;
}

strings list_of(const char *item)
{
	return CONCAT(ARGUMENTS(item));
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
	strings revisions = CONCAT(tips.items);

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

struct program git_given(struct program git, strings lines)
{
	return program_given(git, lines.count ? pool_format("%s\n", text_join(lines, "\n")) : "");
}

strings list_newest(strings lines)
{
	strings parents = { 0 };

	FOR_EACH (line, lines)
		strings_extend(&parents, text_words(*line + strcspn(*line, " ")).items);
	return list_without(strings_map(lines, first_word), strings_sorted(parents));
}
