#include "worktree/drivers.h"

#include "core/text.h"

#include <fnmatch.h>

/* An empty driver would succeed, and drop the other side's changes. */
#define PLAIN_MERGE "git merge-file -L ours -L base -L theirs %A %O %B || exit 1"

static bool is_driver(const char *key)
{
	static const char *const keys[] = { "filter.*.clean", "filter.*.smudge", "filter.*.process",
					    "filter.*.required", "merge.*.driver" };

	for (size_t i = 0; i < COUNT(keys); i++)
		if (fnmatch(keys[i], key, 0) == 0)
			return true;
	return false;
}

struct program git_knowing_drivers(const struct repository *source, strings settings,
				   const char *const *arguments)
{
	strings words = { 0 };

	FOR_EACH (setting, settings) {
		const char *key = pool_slice(*setting, strcspn(*setting, "\n"));

		/* Not -c, which cannot take a driver with "=" in its name. */
		if (is_driver(key))
			APPEND(words, pool_format("--config-env=%s=%s", key,
						  text_after(key, "merge.") ? "CORDON_MERGE"
									    : "CORDON_OFF"));
	}
	if (!repository_is_bare(source))
		APPEND(words, pool_format("--work-tree=%s", source->top));
	strings_extend(&words, ARGUMENTS("-c", "submodule.recurse=false"));
	strings_extend(&words, arguments);

	struct program git =
		repository_git_knowing(source, settings, words.items,
				       ARGUMENTS("CORDON_OFF=", "CORDON_MERGE=" PLAIN_MERGE));

	git.directory = source->top;
	return git;
}

int git_without_drivers(const struct repository *source, const char *const *arguments,
			struct program *git, struct error *err)
{
	strings settings = { 0 };
	strings global = { 0 };

	TRY(repository_settings(source, &settings, &global, err));
	*git = git_knowing_drivers(source, settings, arguments);
	return 0;
}

strings drivers_withheld(strings settings, bool has_lfs)
{
	strings names = { 0 };

	FOR_EACH (setting, settings) {
		const char *key = pool_slice(*setting, strcspn(*setting, "\n"));
		const char *rest = text_after(key, "filter.");
		const char *value = rest && text_ends_with(rest, ".required")
					    ? settings_value(settings, key)
					    : NULL;

		if (value && !strstr(" false no off 0 ", pool_format(" %s ", value)) &&
		    !(has_lfs && text_equal(rest, "lfs.required")))
			APPEND(names, pool_slice(rest, strlen(rest) - strlen(".required")));
	}
	strings_sort_unique(&names);
	return names;
}

const char *driver_pathspec(const char *magic, const char *filter)
{
	char *value = pool_zeroed(2 * strlen(filter) + 1);

	for (char *end = value; *filter; *end++ = *filter++)
		if (*filter == ',')
			*end++ = '\\';
	return pool_format(":(%sattr:filter=%s)", magic, value);
}
