#include "worktree/git_dir_fates.h"

#include "core/files.h"
#include "core/path.h"
#include "core/prefix.h"
#include "worktree/filter_script.h"
#include "worktree/refusing_filter.h"
#include "worktree/user_rules.h"

#include <fnmatch.h>

/* Patterns for paths below the git directory. Each stands for all that is below it too. */
static const char known[] =
	/* Refs, objects and the index. */
	"HEAD *_HEAD AUTO_MERGE MERGE_AUTOSTASH packed-refs packed-refs.new refs reftable logs "
	"shallow shallow_* index index.stash.* next-index-* sharedindex* commondir gitdir locked "
	"objects/[0-9a-f][0-9a-f] objects/info objects/pack objects/tmp_* objects/loose-object-idx "
	"*.lock */*.lock ref_migration.* "
	/* Settings. */
	"config config.worktree description hooks/*.sample info/attributes info/exclude "
	"info/grafts info/refs info/sparse-checkout "
	/* What a command keeps until the next one. */
	"*_EDITMSG MERGE_MODE MERGE_MSG MERGE_RR SQUASH_MSG EDIT_DESCRIPTION ADD_EDIT.patch "
	"addp-hunk-edit.diff BISECT_* NOTES_MERGE_* REPLACE_EDITOBJ rebase-apply rebase-merge "
	"sequencer rr-cache lost-found gc.log gc.pid fsmonitor--daemon* "
	/* git-lfs. The host takes its objects home. */
	"lfs/objects lfs/tmp lfs/cache lfs/incomplete lfs/logs lfs/lockcache.db "
	/* cordon. */
	USER_IGNORE " " USER_ATTRIBUTES " " REFUSING_FILTER " " COPIED_IN_CLEAR " " FILTER_SCRIPT
	" " FILTER_NOTES;

/* What editors, hook managers and other tools make again. */
static const char caches[] =
	"gitk.cache gitk-tmp.* qgit_cache.dat cola gitui sourcetreeconfig smartgit.config gk "
	"ms-persist.xml cursor opencode magit git-lfs-*.tmp filter-repo info/lefthook.checksum "
	"info/lefthook-* lint-staged_unstaged.patch .MERGE_MSG.sw? .*_EDITMSG.sw? tags";

/* A hook that has one of these was installed by that tool, and not written by hand. */
static const char *const hook_marks[] = {
	"git lfs ",
	"pre-commit.com",
	"prek",
	"lefthook",
	"husky",
	"overcommit",
	"simple-git-hooks",
	"SKIP_SIMPLE_GIT_HOOKS",
	"yorkie",
	"captainhook",
	"grumphp",
	"Gerrit Code Review",
};

/* Folders that are sorted name by name. */
static const char containers[] = "hooks info lfs objects branches remotes modules worktrees cordon";

struct sorting {
	const char *git_dir;
	strings apart;
	strings known;
	strings caches;
	strings containers;
	left_list *left;
};

static bool matches(strings patterns, const char *name)
{
	FOR_EACH (pattern, patterns)
		if (fnmatch(*pattern, name, FNM_PATHNAME) == 0)
			return true;
	return false;
}

static bool is_installed_hook(const char *name, const char *path)
{
	const char *text =
		text_after(name, "hooks/") ? read_file(AT_FDCWD, path, KIB(64), NULL) : NULL;

	for (size_t i = 0; text && i < COUNT(hook_marks); i++)
		if (strstr(text, hook_marks[i]))
			return true;
	return false;
}

static void sort_folder(const struct sorting *sorting, const char *folder);

static void sort_entry(const struct sorting *sorting, const char *path)
{
	const char *name = path + strlen(sorting->git_dir) + 1;

	if (strings_contain(sorting->apart, path) || matches(sorting->known, name))
		return;
	if (matches(sorting->containers, name) ||
	    strings_after(sorting->apart, pool_format("%s/", path)))
		sort_folder(sorting, path);
	else if (matches(sorting->caches, name) || is_installed_hook(name, path))
		left_note(sorting->left, path, FATE_REBUILDABLE);
	else if (!tree_is_hollow(AT_FDCWD, path))
		left_unsaved(sorting->left, path, "unknown data in a git directory");
}

static void sort_folder(const struct sorting *sorting, const char *folder)
{
	strings names = { 0 };

	if (list_folder(AT_FDCWD, folder, &names) < 0 && !tree_is_hollow(AT_FDCWD, folder))
		left_unsaved(sorting->left, folder, "unknown data in a git directory");
	FOR_EACH (name, names)
		sort_entry(sorting, path_join(folder, *name));
}

void git_dir_sort(const char *git_dir, strings apart, left_list *left)
{
	const struct sorting sorting = { .git_dir = git_dir,
					 .apart = apart,
					 .known = text_words(known),
					 .caches = text_words(caches),
					 .containers = text_words(containers),
					 .left = left };

	left_note(left, git_dir, FATE_SAVED);
	sort_folder(&sorting, git_dir);
}
