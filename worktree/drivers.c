#include "worktree/drivers.h"

#include "core/text.h"

#define DRIVER_KEYS "^(filter\\..*\\.(clean|smudge|process|required)|merge\\..*\\.driver)$"
/* An empty driver would succeed, and drop the other side's changes. */
#define PLAIN_MERGE "git merge-file -L ours -L base -L theirs %A %O %B || exit 1"

int git_without_drivers(const struct repository *source, const char *const *arguments,
			struct program *git, struct error *err)
{
	strings keys = { 0 };
	strings words = { 0 };

	*git = repository_git(source,
			      ARGUMENTS("config", "-z", "--name-only", "--get-regexp", DRIVER_KEYS),
			      NULL);
	TRY(repository_list(git, '\0', &keys, err));
	/* Not -c, which cannot take a driver with "=" in its name. */
	FOR_EACH (key, keys)
		APPEND(words,
		       pool_format("--config-env=%s=%s", *key,
				   text_after(*key, "merge.") ? "CORDON_MERGE" : "CORDON_OFF"));
	if (!repository_is_bare(source))
		APPEND(words, pool_format("--work-tree=%s", source->top));
	strings_extend(&words, ARGUMENTS("-c", "submodule.recurse=false"));
	strings_extend(&words, arguments);
	*git = repository_git(source, words.items,
			      ARGUMENTS("CORDON_OFF=", "CORDON_MERGE=" PLAIN_MERGE));
	git->directory = source->top;
	return 0;
}
