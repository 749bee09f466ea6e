#include "worktree/in_place/git_covers.h"

#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "worktree/host/drivers.h"
#include "worktree/in_place/protection.h"
#include "worktree/lists.h"

#include <sys/stat.h>
#include <unistd.h>

enum { COVERS_MOST = 2000 };

enum tracking { UNTRACKED, TRACKED, TRACKED_AND_UNCHANGED };

struct search {
	const struct in_place *place;
	struct config_reader reader;
	strings doubted;
	strings includes;
	strings covered; /* folders */
	struct git_covers *covers;
};

/* The innermost checkout with a private git directory that could track it, or NULL. */
static const struct worktree *checkout_of(const struct search *search, const char *path)
{
	return strcasestr(pool_format("%s/", path), "/.git/")
		       ? NULL
		       : worktree_part_with(search->place->git, path);
}

static enum tracking tracking_of(const struct search *search, const char *path)
{
	const struct worktree *part = checkout_of(search, path);
	strings entries = { 0 };

	if (!part)
		return UNTRACKED;

	const char *relative = path_below(path, part->source.top) + 1;
	struct program git =
		git_knowing_drivers(&part->source, part->snapshot.settings,
				    ARGUMENTS("ls-files", "-z", "-v", "--stage", "--modified",
					      "--others", "--directory", "--no-empty-directory",
					      "--", pool_format(":(literal)%s", relative)));
	bool is_tracked = false;
	bool is_unchanged = true;

	if (repository_list(git, '\0', &entries, IGNORED) < 0)
		return TRACKED;
	/*
	 * The tag H is for a file that git watches; one that has changed has a second entry. Git
	 * looks at nothing beneath a link to a submodule, which a task can stage for any folder.
	 */
	FOR_EACH (entry, entries) {
		is_tracked |= **entry != '?';
		is_unchanged &= **entry == 'H' && !text_after(*entry, "H 160000");
	}
	return !is_tracked ? UNTRACKED : is_unchanged ? TRACKED_AND_UNCHANGED : TRACKED;
}

static void add_cover(struct search *search, struct git_cover cover, enum tracking tracking)
{
	APPEND(search->covers->all, cover);
	APPEND(search->covered, cover.path);
	if (checkout_of(search, cover.path))
		APPEND(search->covers->ignored, cover.path);
	if (tracking != UNTRACKED)
		APPEND(search->covers->overlooked, cover.path);
}

static void cover_unless_committed(struct search *search, struct git_cover cover)
{
	enum tracking tracking = tracking_of(search, cover.path);

	if (tracking != TRACKED_AND_UNCHANGED)
		add_cover(search, cover, tracking);
}

static bool is_out_of_sight(const struct search *search, const char *path)
{
	const struct worktree *git = search->place->git;

	return path_within_any(path, search->covered) ||
	       path_within_any(path, search->place->protection->skipped) ||
	       (git && path_within(path, git->source.common_dir));
}

/* By --unprotect; as an installed package; or as the workspace itself. */
static bool is_meant_to_be_written(const struct in_place *place, const char *git_dir)
{
	const char *relative = path_below(git_dir, place->top);

	if (!relative || path_within_any(git_dir, place->git_paths))
		return false;
	return !relative[0] || protection_passes_over(relative) ||
	       flag_is_lifted(relative + 1, place->protection->rules) ||
	       flag_is_lifted(path_join(relative, ".git") + 1, place->protection->rules);
}

/*
 * A log cannot be covered alone, as git has to add to it. And any folder but a .git is known by its
 * HEAD, which a task could take away to have the next search pass it by.
 */
static bool can_be_left_writable(const struct stand_in *stand_in, const char *git_dir)
{
	FOR_EACH (config, stand_in->configs)
		if (!text_equal(path_name(git_dir), ".git") ||
		    !text_equal(path_parent(config->path), git_dir))
			return false;
	return !stand_in->logs_credentials;
}

static void cover_git_dir(struct search *search, const char *git_dir)
{
	if (is_out_of_sight(search, git_dir))
		return;

	const struct in_place *place = search->place;
	bool is_written = is_meant_to_be_written(place, git_dir);
	struct stand_in stand_in = stand_in_for(
		search->reader, git_dir, !is_written && !path_within_any(git_dir, search->doubted));

	strings_extend(&search->includes, stand_in.includes.items);
	if (!is_written ||
	    !(text_equal(git_dir, place->top) || can_be_left_writable(&stand_in, git_dir))) {
		if (flag_is_lifted(".git", place->protection->rules) && is_written)
			say("%s is read-only, as it may hold credentials; --rw on that path shows "
			    "it as it is",
			    git_dir);
		cover_unless_committed(
			search,
			(struct git_cover){ .path = git_dir,
					    .parts = stand_in.parts,
					    .may_hold_credentials = stand_in.configs.count ||
								    stand_in.logs_credentials });
		return;
	}
	FOR_EACH (config, stand_in.configs)
		if (!is_out_of_sight(search, config->path))
			cover_unless_committed(search,
					       (struct git_cover){ .path = config->path,
								   .text = config->text,
								   .may_hold_credentials = true });
}

/* Those that the snapshots show to have none are not read again. */
static void add_includes_of_private(struct search *search)
{
	const struct worktree *git = search->place->git;

	FOR_EACH (file, config_files_of_user(search->reader.owner))
		if (**file == '/' &&
		    (!git || list_has_match(git->snapshot.global_settings, "include*")))
			config_file_includes(search->reader, *file, &search->includes);
	FOR_EACH_PART (part, git) {
		const char *const files[] = { path_join(part->source.common_dir, "config"),
					      path_join(part->source.git_dir, "config.worktree") };

		for (size_t i = 0; i < COUNT(files); i++) {
			const char *real = path_resolve(files[i]);

			if (real && !text_equal(real, files[i]))
				APPEND(search->includes, real);
			if (real && list_has_match(part->snapshot.settings, "include*"))
				config_file_includes(search->reader, files[i], &search->includes);
		}
	}
}

static strings list_git_dirs(const struct in_place *place)
{
	strings git_dirs = { 0 };

	FOR_EACH (relative, place->protection->git_dirs)
		APPEND(git_dirs, path_tidy(*relative, place->top));
	/* A .git file may name any folder. */
	FOR_EACH (path, place->git_paths)
		if (S_ISDIR(file_mode(AT_FDCWD, *path, AT_SYMLINK_NOFOLLOW)) &&
		    access(path_join(*path, "HEAD"), F_OK) == 0)
			APPEND(git_dirs, *path);
	/* Each before those that lie in it. */
	return strings_sorted(git_dirs);
}

int git_covers_find(const struct in_place *place, strings doubted, struct git_covers *covers,
		    struct error *err)
{
	struct search search = { .place = place,
				 .reader = { .owner = caller()->id, .top = place->top },
				 .doubted = doubted,
				 .covers = covers };
	strings git_dirs = list_git_dirs(place);
	struct stat top;

	if (git_dirs.count > COVERS_MOST)
		return fail(err,
			    "%s holds over %d git repositories; --hide some, or start in a smaller "
			    "folder",
			    place->top, COVERS_MOST);
	if (lstat(place->top, &top) < 0)
		return fail_errno(err, "cannot look at %s", place->top);
	/* Root's task has the rights of the workspace's owner, so a stand-in has no more. */
	if (caller()->is_root && top.st_uid != caller()->id.uid)
		search.reader.owner = user_with_uid(top.st_uid);
	FOR_EACH (git_dir, git_dirs)
		cover_git_dir(&search, *git_dir);
	add_includes_of_private(&search);
	FOR_EACH (file, search.includes)
		if (path_beneath(*file, place->top) &&
		    S_ISREG(file_mode(AT_FDCWD, *file, AT_SYMLINK_NOFOLLOW)) &&
		    !is_out_of_sight(&search, *file))
			cover_unless_committed(
				&search,
				(struct git_cover){ .path = *file, .may_hold_credentials = true });
	FOR_EACH (relative, place->protection->unsearched) {
		const char *folder = path_tidy(*relative, place->top);

		if (text_equal(folder, place->top))
			return fail(err, "cannot look into %s; allow that with chmod u+rx", folder);
		if (!is_out_of_sight(&search, folder))
			add_cover(
				&search,
				(struct git_cover){ .path = folder, .may_hold_credentials = true },
				tracking_of(&search, folder));
	}
	return 0;
}
