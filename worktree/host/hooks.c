#include "worktree/host/hooks.h"

#include "base/text.h"
#include "common/patterns.h"
#include "worktree/host/repository.h"

bool hooks_are_out_of_reach(const char *command)
{
	return name_matches(command, "config diff-tree for-each-ref index-pack ls-tree merge-base "
				     "rev-list rev-parse version");
}

strings hooks_off(strings settings)
{
	/*
	 * From git 2.55 these also reach a hook that only a child of that git reads of, in another
	 * worktree or in a file that has just been merged. 2.54 goes by names alone.
	 */
	static const char *const events[] = {
		"commit-msg",	    "post-checkout",	  "post-index-change",	   "post-merge",
		"pre-merge-commit", "prepare-commit-msg", "reference-transaction", "post-commit",
	};
	strings options = { 0 };

	for (size_t i = 0; i < COUNT(events); i++)
		strings_extend(&options,
			       ARGUMENTS("-c", pool_format("hook.%s.enabled=false", events[i])));
	FOR_EACH (setting, settings) {
		const char *rest = text_after(setting_key(*setting), "hook.");

		/* Not -c, which cannot take a name with "=" in it. */
		if (rest && text_ends_with(rest, ".event"))
			APPEND(options, pool_format("--config-env=hook.%.*s.enabled=CORDON_FALSE",
						    (int)(strlen(rest) - strlen(".event")), rest));
	}
	return options;
}
