#include "worktree/host/drivers.h"

#include "base/text.h"
#include "common/patterns.h"

#define DRIVER_KEYS \
	"filter.*.clean filter.*.smudge filter.*.process filter.*.required merge.*.driver"
/* An empty driver would succeed, and drop the other side's changes. */
#define PLAIN_MERGE "git merge-file -L ours -L base -L theirs %A %O %B || exit 1"

struct program git_knowing_drivers(const struct repository *source, strings settings,
				   const char *const *arguments)
{
	strings words = { 0 };

	FOR_EACH (setting, settings) {
		const char *key = setting_key(*setting);

		/* Not -c, which cannot take a driver with "=" in its name. */
		if (name_matches(key, DRIVER_KEYS))
			APPEND(words, pool_format("--config-env=%s=%s", key,
						  text_after(key, "merge.") ? "CORDON_MERGE"
									    : "CORDON_OFF"));
	}
	if (!repository_is_bare(source))
		APPEND(words, pool_format("--work-tree=%s", source->top));
	words = CONCAT(words.items, ARGUMENTS("-c", "submodule.recurse=false"), arguments);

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

	TRY(repository_settings(source, &settings, NULL, err));
	*git = git_knowing_drivers(source, settings, arguments);
	return 0;
}

const char *driver_command(strings settings, const char *section, const char *name)
{
	const char *command = settings_value(settings, pool_format("%s.%s", section, name));

	return command && command[0] ? command : NULL;
}

bool driver_is_required(strings settings, const char *filter)
{
	return settings_flag(settings, pool_format("filter.%s.required", filter));
}

strings drivers_withheld(strings settings, bool has_lfs)
{
	strings names = { 0 };

	FOR_EACH (setting, settings) {
		const char *rest = text_after(setting_key(*setting), "filter.");
		const char *dot = rest ? strrchr(rest, '.') : NULL;
		const char *name = dot ? pool_slice(rest, (size_t)(dot - rest)) : NULL;

		if (name && !(has_lfs && text_equal(name, "lfs")) &&
		    (driver_command(settings, pool_format("filter.%s", name), "clean") ||
		     driver_command(settings, pool_format("filter.%s", name), "process") ||
		     driver_is_required(settings, name)))
			APPEND(names, name);
	}
	return strings_sorted(names);
}

int drivers_select(struct program git, strings filters, strings *paths, struct error *err)
{
	struct program_result result;
	strings asked = *paths;

	*paths = (strings){ 0 };
	if (!filters.count || !asked.count)
		return 0;
	program_feed(&git, asked);
	TRY(program_run(git, &result, err));

	const char *end = result.output + result.output_size;

	/* Each answer is "PATH\0filter\0VALUE\0", and the value may be empty. */
	for (const char *path = result.output; path < end;) {
		const char *value = path + strlen(path) + 1 + sizeof "filter";

		if (value >= end)
			return fail(err, "git check-attr gave half an answer");
		if (strings_contain(filters, value))
			APPEND(*paths, path);
		path = value + strlen(value) + 1;
	}
	strings_sort_unique(paths);
	return 0;
}

int drivers_select_on_host(const struct repository *source, strings settings, strings filters,
			   strings *paths, struct error *err)
{
	return drivers_select(git_knowing_drivers(source, settings, DRIVERS_QUESTION), filters,
			      paths, err);
}
