#include "worktree/leftovers.h"

#include "core/cleanup.h"
#include "core/files.h"
#include "core/path.h"
#include "core/text.h"
#include "worktree/confined_git.h"
#include "worktree/held_back.h"
#include "worktree/racy.h"

#include <sys/sendfile.h>
#include <sys/stat.h>

enum { NESTING_MOST = 16 };

/* With its time, by which git tells the entries that it has to check again. */
static int copy_index(const char *path, const char *copy_path)
{
	autoclose int index = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat about;

	if (index < 0 || fstat(index, &about) < 0 || !S_ISREG(about.st_mode))
		return -1;

	autoclose int copy = open(copy_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (copy < 0 || sendfile(copy, index, NULL, (size_t)about.st_size) != about.st_size)
		return -1;
	return futimens(copy, (struct timespec[]){ about.st_atim, about.st_mtim });
}

static const char *own_index(void)
{
	return path_join(getenv("GIT_DIR"), "index");
}

const char *leftovers_of_index(const char *path)
{
	return copy_index(path, own_index()) < 0
		       ? NULL
		       : confined_git_ask(ARGUMENTS("write-tree", "--missing-ok"));
}

/* Starts from the task's index, which knows of forced adds, or from `parent` if that is broken. */
static int list_index(const char *parent, strings *entries, struct error *err)
{
	const char *const *listing = ARGUMENTS("ls-files", "--stage", "-v", "-z");
	const char *index = own_index();

	if (copy_index(INNER_GIT "/index", index) == 0 &&
	    confined_git_list(listing, '\0', entries, err) == 0)
		return 0;
	unlink(index);
	TRY(confined_git_run(ARGUMENTS("read-tree", parent ? parent : "--empty"), NULL, err));
	return confined_git_list(listing, '\0', entries, err);
}

static bool has_entries(const char *folder)
{
	autoclosedir DIR *listing = open_listing(AT_FDCWD, folder);

	return listing && next_entry(listing);
}

/* The folders that the index has as links to other repositories, and that are not empty. */
static strings filled_links(strings entries)
{
	strings folders = { 0 };

	FOR_EACH (entry, entries) {
		const char *tab = strchr(*entry, '\t');

		if (tab && text_after(*entry + 1, " 160000 ") &&
		    has_entries(path_join(INNER_WORK, tab + 1)))
			APPEND(folders, pool_format("%s/", tab + 1));
	}
	return folders;
}

/*
 * git would record a nested repository as a bare link, and its files would be lost. It does walk
 * into a folder that the index has a file in, so each gets one, which `git add` then finds gone.
 */
static int open_up(const struct worktree *worktree, strings folders, struct error *err)
{
	int digits = text_equal(worktree->source.object_format, "sha256") ? 64 : 40;
	strings lines = { 0 };

	FOR_EACH (folder, folders)
		APPEND(lines, pool_format("100644 %0*d\t%s.cordon-%s", digits, 1, *folder,
					  worktree->run_id));
	return confined_git_feed(ARGUMENTS("update-index", "-z", "--index-info"), lines, err);
}

static int open_up_untracked(const struct worktree *worktree, const char **left_behind,
			     struct error *err)
{
	for (int round = 0; round < NESTING_MOST; round++) {
		strings untracked;
		strings nested = { 0 };

		TRY(confined_git_list(ARGUMENTS("ls-files", "--others", "--exclude-standard", "-z"),
				      '\0', &untracked, err));
		FOR_EACH (path, untracked)
			if (text_ends_with(*path, "/"))
				APPEND(nested, *path);
		if (!nested.count)
			return 0;
		TRY(open_up(worktree, nested, err));
	}
	*left_behind = "repositories are nested too deeply";
	return 0;
}

/* An entry's tag is in lower case for --assume-unchanged, and S for --skip-worktree. */
static int heed_every_file(strings entries, struct error *err)
{
	strings overlooked = { 0 };
	struct stat about;

	FOR_EACH (entry, entries) {
		const char *tab = strchr(*entry, '\t');

		if (tab && strchr("hsS", **entry) &&
		    lstat(path_join(INNER_WORK, tab + 1), &about) == 0)
			APPEND(overlooked, tab + 1);
	}
	TRY(confined_git_feed(ARGUMENTS("update-index", "--no-assume-unchanged", "-z", "--stdin"),
			      overlooked, err));
	return confined_git_feed(ARGUMENTS("update-index", "--no-skip-worktree", "-z", "--stdin"),
				 overlooked, err);
}

static int add_everything(strings submodules, const char **left_behind, struct error *err)
{
	strings words = { 0 };
	struct program_result added;

	strings_extend(&words,
		       ARGUMENTS("add", "--all", "--sparse", "--ignore-errors", "--", ":/"));
	/* git would look into each with the configuration that the task left there. */
	FOR_EACH (folder, submodules)
		APPEND(words,
		       pool_format(":(exclude,literal)%.*s", (int)strlen(*folder) - 1, *folder));

	struct program add = confined_git(words.items);

	TRY(program_try(&add, &added, err));
	confined_git_heed(added.complaint);
	/* git only warns of a folder that it cannot read. */
	if (added.status != 0 || strstr(added.complaint, "Permission denied") ||
	    strstr(added.complaint, "File name too long"))
		*left_behind = pool_format("files that git could not add (%s)", added.complaint);
	return 0;
}

/* Whether some file was changed and staged, and then changed again. */
static bool has_versions_of_its_own(const char *staged, const char *parent, const char *tree)
{
	strings before;
	strings after;
	struct error ignored;

	if (!staged || text_equal(staged, tree) ||
	    confined_git_changes(parent, staged, &before, &ignored) < 0 || !before.count ||
	    confined_git_changes(staged, tree, &after, &ignored) < 0)
		return false;
	strings_sort_unique(&after);
	FOR_EACH (path, before)
		if (strings_contain(after, *path))
			return true;
	return false;
}

/* Returns 1 if the folder is a submodule whose work is home, and records where that is. */
static int record_link(const struct errand *errand, const char *folder, struct error *err)
{
	const char *base = errand->worktree->base;

	FOR_EACH (link, errand->links) {
		if (!text_equal(folder, pool_format("%s/", link->path)))
			continue;

		const char *first =
			base ? confined_git_ask(ARGUMENTS("rev-parse", "--verify",
							  pool_format("%s:%s", base, link->path)))
			     : NULL;

		/* One that the task never moved must not undo what a merge or a rebase brought. */
		if (!first || !text_equal(first, link->commit))
			TRY(confined_git_run(ARGUMENTS("update-index", "--cacheinfo", "160000",
						       link->commit, link->path),
					     NULL, err));
		return 1;
	}
	return 0;
}

/* `submodules` gets the folders that git is to leave alone. */
static int settle_links(const struct errand *errand, strings entries, strings *submodules,
			const char **left_behind, struct error *err)
{
	bool are_declared = access(INNER_WORK "/.gitmodules", F_OK) == 0;
	strings links = filled_links(entries);
	strings nested = { 0 };

	FOR_EACH (folder, links) {
		int is_saved = record_link(errand, *folder, err);

		TRY(is_saved);
		if (!is_saved && are_declared)
			*left_behind = pool_format("the contents of the submodule %s", *folder);
		if (is_saved || are_declared)
			APPEND(*submodules, *folder);
		else
			APPEND(nested, *folder);
	}
	return open_up(errand->worktree, nested, err);
}

int leftovers_gather(const struct errand *errand, const char *parent, struct leftovers *leftovers,
		     struct error *err)
{
	strings submodules = { 0 };
	strings held = { 0 };
	strings entries;

	*leftovers = (struct leftovers){ 0 };
	TRY(list_index(parent, &entries, err));

	/* In the middle of a merge there is no such tree. */
	const char *staged = confined_git_ask(ARGUMENTS("write-tree"));

	TRY(racy_settle(own_index(), entries, err));
	TRY(settle_links(errand, entries, &submodules, &leftovers->left_behind, err));
	TRY(heed_every_file(entries, err));
	TRY(open_up_untracked(errand->worktree, &leftovers->left_behind, err));
	racy_reassure(own_index());
	TRY(add_everything(submodules, &leftovers->left_behind, err));
	racy_reassure(own_index());
	TRY(confined_git_run(ARGUMENTS("write-tree"), &leftovers->tree, err));
	TRY(held_back_from(&leftovers->tree, parent, &held, err));
	if (staged)
		TRY(held_back_from(&staged, parent, &held, err));
	if (held.count)
		leftovers->left_behind = leftovers->left_behind
						 ? pool_format("%s; %s", leftovers->left_behind,
							       held_back_describe(held))
						 : held_back_describe(held);
	if (has_versions_of_its_own(staged, parent, leftovers->tree))
		leftovers->staged_tree = staged;
	return 0;
}
