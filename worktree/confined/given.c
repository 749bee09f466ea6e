#include "worktree/confined/given.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/fate.h"
#include "worktree/confined/git.h"
#include "worktree/conventions.h"

#include <limits.h>

/* git tries each pathspec on each path. */
enum { PATHSPECS_MOST = 200, NAMES_MOST = 20, DEPTH_MOST = 64 };

enum presence {
	ABSENT, /* from the upper folder, and so as the lower layers have it */
	MERGED,
	OWN, /* it hides what they have, or there is no telling */
};

static const struct worktree *worktree;

void given_begin(const struct git_order *order)
{
	worktree = order->worktree;
}

/* Its path in INNER_CHANGES, or NULL. */
static const char *upper_path(const char *path)
{
	if (path_within(path, INNER_HOME))
		return path_moved(path, INNER_HOME, INNER_CHANGES "/" TASK_HOME);
	return path_moved(path, INNER_WORK,
			  pool_format(INNER_CHANGES "/" TASK_WORKTREE "%s", worktree->place));
}

/* Paths mostly come in order, so the last merged folder is remembered. Those above it are too. */
static enum presence presence_of(const char *upper)
{
	static char merged[PATH_MAX] = INNER_CHANGES;

	if (path_within(merged, upper))
		return MERGED;

	enum presence around = presence_of(path_parent(upper));
	struct stat about;

	if (around != MERGED)
		return around;
	/* No link is on the way, as all that is above is a folder. */
	if (lstat(upper, &about) < 0)
		return errno == ENOENT ? ABSENT : OWN;

	autoclose int folder = open(upper, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (folder < 0 || is_opaque(folder))
		return OWN;
	text_copy(merged, sizeof merged, upper);
	return MERGED;
}

static bool is_copy(int parent, const char *name, int depth)
{
	struct stat about;

	if (fstatat(parent, name, &about, AT_SYMLINK_NOFOLLOW) < 0 || depth > DEPTH_MOST ||
	    !underlay_has_copied(&worktree->underlay, &about))
		return false;
	if (!S_ISDIR(about.st_mode))
		return true;

	autoclosedir DIR *listing = open_listing(parent, name);

	FOR_EACH_ENTRY (entry, listing)
		if (!is_copy(dirfd(listing), entry->d_name, depth + 1))
			return false;
	return listing;
}

bool given_is_untouched(const char *path)
{
	POOL_SCOPE;

	if (!worktree->underlay.layers.count)
		return worktree->underlay.copied_until && is_copy(AT_FDCWD, path, 0);

	const char *upper = upper_path(path);

	return upper && strlen(upper) < PATH_MAX && presence_of(upper) == ABSENT;
}

static bool lower_layers_have_no_work(void)
{
	return worktree->underlay.layers.count && !worktree->underlay.has_work;
}

bool given_is_no_work(const char *path)
{
	return lower_layers_have_no_work() && given_is_untouched(path);
}

bool given_entry_is_no_work(const char *path)
{
	static const char *untouched; /* a folder, with its slash */
	const char *slash = strrchr(path, '/');

	if (!lower_layers_have_no_work() || (untouched && text_after(path, untouched)))
		return lower_layers_have_no_work();
	if (slash && given_is_untouched(path_parent(path_join(INNER_WORK, path)))) {
		untouched = pool_slice(path, (size_t)(slash + 1 - path));
		return true;
	}
	return given_is_untouched(path_join(INNER_WORK, path));
}

static bool stands_for_its_files(strings names, int depth)
{
	return list_has_match(names, ".gitattributes .gitignore") ||
	       (depth && (names.count > NAMES_MOST || list_has_match(names, ".git")));
}

static void list_upper(const char *path, int depth, strings *paths)
{
	const char *upper = upper_path(path_tidy(path, INNER_WORK));
	strings names = { 0 };

	if (presence_of(upper) == ABSENT || paths->count > PATHSPECS_MOST)
		return;
	if (presence_of(upper) == OWN || depth > DEPTH_MOST ||
	    list_folder(AT_FDCWD, upper, &names) < 0 || stands_for_its_files(names, depth)) {
		APPEND(*paths, path);
		return;
	}
	FOR_EACH (name, names)
		if (depth || !text_equal(*name, ".git"))
			list_upper(depth ? path_join(path, *name) : *name, depth + 1, paths);
}

/* git add gives up at a pathspec that matches nothing. */
static bool matches_something(const char *path, strings entries)
{
	if (file_exists(AT_FDCWD, path_join(INNER_WORK, path)))
		return true;
	FOR_EACH (entry, entries)
		if (path_within(entry_path(*entry), path))
			return true;
	return false;
}

const char *given_list_staged(strings *paths)
{
	/* Not the base, which is an earlier commit for a task that was checked out again. */
	const char *start = read_setting(INNER_ORIGIN "/" CHECKOUT_STAMP);
	struct program git = GIT("diff-index", "--cached", "--name-only", "--no-renames",
				 "--ignore-submodules=none", "-z", start, "--");

	return lower_layers_have_no_work() && start[0] &&
			       confined_list(git, '\0', paths, IGNORED) == 0
		       ? start
		       : NULL;
}

bool given_list_changes(strings entries, strings staged, strings *pathspecs)
{
	strings paths = CONCAT(staged.items);

	list_upper(".", 0, &paths);
	strings_sort_unique(&paths);
	if (paths.count > PATHSPECS_MOST)
		return false;
	*pathspecs = (strings){ 0 };
	FOR_EACH (path, paths)
		if (matches_something(*path, entries))
			APPEND(*pathspecs, pool_format(":(literal)%s", *path));
	return true;
}
