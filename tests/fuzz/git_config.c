#include "tests/fuzz/fuzz.h"

#include "worktree/host/plain_config.h"

static const char *quoted(const char *value)
{
	char *text = pool_zeroed(2 * strlen(value) + 1);

	for (char *end = text; *value; value++) {
		if (strchr("\n\"\\", *value))
			*end++ = '\\';
		*end++ = (char)(*value == '\n' ? 'n' : *value);
	}
	return pool_format(" = \"%s\"", text);
}

/* Written out in full, it reads the same. */
static void check_setting(const char *setting)
{
	const char *value = strchr(setting, '\n');
	const char *key = pool_slice(setting, strcspn(setting, "\n"));
	const char *first = strchr(key, '.');
	const char *last = strrchr(key, '.');
	strings again = { 0 };

	assert(first && text_made_of(last + 1, TEXT_LOWER TEXT_DIGITS "-"));
	assert(!text_after(key, "include"));

	const char *inner =
		first < last ? pool_format(" \"%.*s\"", (int)(last - first - 1), first + 1) : "";
	const char *text = pool_format("[%.*s%s]\n%s%s", (int)(first - key), key, inner, last + 1,
				       value ? quoted(value + 1) : "");

	/* A long line is left to git. */
	if (strlen(text) < 4096)
		assert(plain_config_parse(text, &again) && again.count == 1 &&
		       text_equal(again.items[0], setting));
}

static void fuzz(struct slice input)
{
	strings settings = { 0 };

	if (plain_config_parse(text_of(input), &settings))
		FOR_EACH (setting, settings)
			check_setting(*setting);
}
