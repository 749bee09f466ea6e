#include "task/work/live_changes.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/rebuildable.h"
#include "task/control.h"
#include "worktree/host/changes.h"
#include "worktree/lists.h"

#include <sys/stat.h>

#define GIT_WAIT SECONDS(5)

enum { DEPTH_MOST = 64, NANOSECONDS = 1000000000, NANOSECONDS_A_MILLISECOND = 1000000 };

struct search {
	int64_t since; /* in nanoseconds, as the next is */
	int64_t latest;
	int64_t deadline;
	strings written;
	bool has_changed_folder; /* so that something may have been deleted */
};

static int64_t changed_at(const struct stat *about)
{
	return about->st_ctim.tv_sec * NANOSECONDS + about->st_ctim.tv_nsec;
}

static bool is_new(struct search *search, const struct stat *about)
{
	if (changed_at(about) < search->since)
		return false;
	search->latest = changed_at(about) > search->latest ? changed_at(about) : search->latest;
	return true;
}

/* `path` is that of the folder `name`: "", or with a final slash. Fails at the deadline. */
static int walk(struct search *search, int parent, const char *name, const char *path, int depth)
{
	autoclosedir DIR *listing = depth < DEPTH_MOST ? open_listing(parent, name) : NULL;
	struct stat about;

	if (listing && fstat(dirfd(listing), &about) == 0 && is_new(search, &about))
		search->has_changed_folder = true;
	FOR_EACH_ENTRY (entry, listing) {
		const char *inner = entry->d_name;

		if (clock_now() > search->deadline)
			return -1;
		if (text_equal(inner, ".git") ||
		    fstatat(dirfd(listing), inner, &about, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		if (!S_ISDIR(about.st_mode) && is_new(search, &about))
			APPEND(search->written, pool_format("%s%s", path, inner));
		if (S_ISDIR(about.st_mode) && !is_rebuildable(dirfd(listing), inner))
			TRY(walk(search, dirfd(listing), inner, pool_format("%s%s/", path, inner),
				 depth + 1));
	}
	return 0;
}

static const char *as_plain_path(const char *path)
{
	return pool_format("./%s", path);
}

/* By the rules of the user's checkout. To git the names are mere text. */
static strings without_ignored(const struct repository *source, strings paths)
{
	struct program git =
		repository_git(source, ARGUMENTS("check-ignore", "--no-index", "-z", "--stdin"),
			       ARGUMENTS(pool_format("GIT_WORK_TREE=%s", source->top)));
	strings ignored = { 0 };

	git.directory = source->top;
	git.time_limit = GIT_WAIT;
	program_feed(&git, strings_map(paths, as_plain_path));
	FOR_EACH (path, paths.count ? repository_items(git, '\0') : paths)
		APPEND(ignored, text_after(*path, "./") ?: *path);
	return list_without(paths, strings_sorted(ignored));
}

static bool is_sparse(const struct repository *source)
{
	strings settings;

	return repository_settings(source, &settings, NULL, IGNORED) == 0 &&
	       settings_flag(settings, "core.sparsecheckout");
}

/* Fails at the deadline. On an overlay a deleted file leaves a whiteout, which the walk has met. */
static int add_deleted(const struct worktree *worktree, int top, int64_t deadline, strings *paths)
{
	const char *start = worktree->previous ?: worktree->base;

	if (!start || worktree->underlay.layers.count || is_sparse(&worktree->source))
		return 0;

	struct program git =
		HOST_GIT(&worktree->source, "ls-tree", "-r", "-z", "--name-only", start);

	git.time_limit = GIT_WAIT;
	FOR_EACH (path, repository_items(git, '\0')) {
		autoclose int file = open_without_links(top, *path, O_PATH | O_NOFOLLOW, 0);

		if (file < 0 && errno != EACCES)
			APPEND(*paths, *path);
		if (clock_now() > deadline)
			return -1;
	}
	return 0;
}

struct live_changes live_changes_estimate(const struct worktree *worktree, int64_t deadline)
{
	const char *socket = path_join(worktree->folder, CONTROL_SOCKET);
	struct search search = { .deadline = deadline };
	struct stat about;

	/* It is made just before the command starts, and has its time from the files' own clock. */
	if (clock_now() > deadline || lstat(socket, &about) < 0)
		return (struct live_changes){ .files = -1 };
	search.since = changed_at(&about);

	autoclose int top = open_directory(AT_FDCWD, worktree_checkout(worktree));
	bool is_whole = top >= 0 && walk(&search, top, ".", "", 0) == 0;
	struct live_changes changes = { -1, search.latest / NANOSECONDS_A_MILLISECOND };

	if (!is_whole || worktree_check_source(worktree, IGNORED) < 0)
		return changes;

	strings paths = without_ignored(&worktree->source, search.written);

	if (search.has_changed_folder && add_deleted(worktree, top, deadline, &paths) < 0)
		return changes;
	if (worktree->base && worktree->previous)
		repository_list(changes_git(&worktree->source, ARGUMENTS("--name-only", "-z"),
					    worktree->base, worktree->previous),
				'\0', &paths, IGNORED);
	changes.files = (int64_t)strings_sorted(paths).count;
	return changes;
}
