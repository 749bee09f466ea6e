#include "common/string_list.h"

strings strings_concat(const char *const *const *arrays, size_t count)
{
	strings all = { 0 };

	for (size_t i = 0; i < count; i++)
		strings_extend(&all, arrays[i]);
	return all;
}

strings strings_sorted(strings list)
{
	UNSHARE(list);
	strings_sort_unique(&list);
	return list;
}

strings strings_map(strings list, const char *(*change)(const char *item))
{
	strings changed = { 0 };

	FOR_EACH (item, list)
		APPEND(changed, change(*item));
	return changed;
}

strings strings_where(strings list, bool (*test)(const char *item, const char *operand),
		      const char *operand)
{
	strings kept = { 0 };

	FOR_EACH (item, list)
		if (test(*item, operand))
			APPEND(kept, *item);
	return kept;
}

static bool lacks_prefix(const char *item, const char *prefix)
{
	return !text_after(item, prefix);
}

strings strings_not_starting(strings list, const char *prefix)
{
	return strings_where(list, lacks_prefix, prefix);
}

strings strings_behind(strings list, const char *prefix)
{
	strings rests = { 0 };

	FOR_EACH (item, list)
		if (text_after(*item, prefix))
			APPEND(rests, text_after(*item, prefix));
	return rests;
}
