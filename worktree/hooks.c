#include "worktree/hooks.h"

#include "core/text.h"

bool hooks_are_out_of_reach(const char *command)
{
	static const char *const readers[] = {
		"config",     "diff-tree", "for-each-ref", "ls-tree",
		"merge-base", "rev-list",  "rev-parse",	   "version"
	};

	for (size_t i = 0; i < COUNT(readers); i++)
		if (text_equal(command, readers[i]))
			return true;
	return false;
}

/* Not -c, which cannot take a name with "=" in it. */
static const char *switch_off(const char *name)
{
	return pool_format("--config-env=hook.%s.enabled=CORDON_FALSE", name);
}

strings hooks_off(strings settings)
{
	/*
	 * From git 2.55 these also reach a hook that only a child of that git reads of, in another
	 * worktree or in a file that has just been merged. 2.54 goes by names alone.
	 */
	static const char *const events[] = {
		"commit-msg",	    "post-checkout",	  "post-index-change",	   "post-merge",
		"pre-merge-commit", "prepare-commit-msg", "reference-transaction",
	};
	strings options = { 0 };

	for (size_t i = 0; i < COUNT(events); i++)
		APPEND(options, switch_off(events[i]));
	FOR_EACH (setting, settings) {
		const char *rest =
			text_after(pool_slice(*setting, strcspn(*setting, "\n")), "hook.");

		if (rest && text_ends_with(rest, ".event"))
			APPEND(options,
			       switch_off(pool_slice(rest, strlen(rest) - strlen(".event"))));
	}
	strings_sort_unique(&options);
	return options;
}
