#include "worktree/in_place/index.h"

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/host/changes.h"
#include "worktree/host/drivers.h"
#include "worktree/host/shelter.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

/* An editor's git status holds the index's lock for a moment now and then. */
enum { LOCK_TRIES = 20, LOCK_PAUSE = 100 };

static int update(const struct worktree *worktree, strings settings, const char *const *arguments,
		  strings items, struct error *err)
{
	struct program git = git_knowing_drivers(&worktree->source, settings, arguments);

	program_feed(&git, items);
	git.time_limit = MINUTES(5);
	for (int tries = 1; shelter_run(worktree->folder, &git, err) < 0; poll(NULL, 0, LOCK_PAUSE))
		if (!strstr(err->text, "index.lock") || tries++ == LOCK_TRIES)
			return -1;
	return 0;
}

static int list_users_own(const struct repository *source, strings settings, const char *began,
			  strings *paths, struct error *err)
{
	struct program git = git_knowing_drivers(
		source, settings,
		ARGUMENTS("diff-index", "--cached", "--name-only", "-z", "--no-renames",
			  "--ita-invisible-in-index", "--ignore-submodules=none", "--diff-filter=u",
			  began ? began : changes_empty_tree(source), "--"));

	TRY(repository_list(&git, '\0', paths, err));
	strings_sort_unique(paths);
	return 0;
}

int index_follow(const struct worktree *worktree, const char *began, strings entries,
		 strings *contested, struct error *err)
{
	const struct repository *source = &worktree->source;
	strings settings = { 0 };
	strings users = { 0 };
	strings applied = { 0 };
	strings absent = { 0 };

	TRY(repository_settings(source, &settings, NULL, err));
	TRY(list_users_own(source, settings, began, &users, err));
	FOR_EACH (entry, entries) {
		const char *path = *entry + strcspn(*entry, "\t") + 1;

		if (strings_contain(users, path)) {
			APPEND(*contested, path);
			continue;
		}
		APPEND(applied, *entry);
		/* A conflict has its stage as a third field, and cannot be marked. */
		if (!text_after(*entry, "000000 ") &&
		    text_words(pool_slice(*entry, (size_t)(path - *entry))).count == 2 &&
		    faccessat(AT_FDCWD, path_join(source->top, path), F_OK, AT_SYMLINK_NOFOLLOW) <
			    0)
			APPEND(absent, path);
	}
	strings_sort_unique(contested);
	TRY(update(worktree, settings, ARGUMENTS("update-index", "-z", "--index-info"), applied,
		   err));

	/* A new entry has no mark of being outside a sparse checkout, and would look deleted. */
	if (absent.count && settings_flag(settings, "core.sparsecheckout"))
		TRY(update(worktree, settings,
			   ARGUMENTS("update-index", "--skip-worktree", "-z", "--stdin"), absent,
			   err));
	/* Until then git's plumbing would call each of those files changed. */
	update(worktree, settings,
	       ARGUMENTS("update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh"),
	       (strings){ 0 }, err);
	return 0;
}
