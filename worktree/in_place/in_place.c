#include "worktree/in_place/in_place.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "worktree/host/makers.h"
#include "worktree/host/repository.h"

#include <sys/stat.h>

strings homes_within(const char *folder)
{
	const char *const homes[] = { caller()->home, caller()->account_home };
	strings within = { 0 };

	for (size_t i = 0; i < COUNT(homes); i++) {
		const char *resolved = homes[i] ? path_resolve(homes[i]) : NULL;

		if (resolved && path_within(resolved, folder))
			APPEND(within, resolved);
	}
	return within;
}

static bool is_too_wide(const char *folder)
{
	return text_equal(folder, "/") || text_equal(folder, "/home") || homes_within(folder).count;
}

/* Anybody can leave a .git in a shared folder such as /tmp, to widen other people's workspaces. */
static bool is_planted(const char *checkout, const char *here)
{
	struct stat git;
	struct stat top;
	struct stat folder;

	return lstat(path_join(checkout, ".git"), &git) < 0 || stat(checkout, &top) < 0 ||
	       stat(here, &folder) < 0 || (top.st_mode & S_ISVTX) ||
	       (git.st_uid != folder.st_uid && git.st_uid != caller()->id.uid);
}

/* The path in a one-line file, behind `prefix` and relative to `folder`. */
static const char *path_in_file(const char *folder, const char *name, const char *prefix)
{
	char *text = read_file(AT_FDCWD, path_join(folder, name), KIB(8), NULL);
	const char *path = text ? text_after(text_trim(text), prefix) : NULL;

	if (!path)
		return NULL;
	return path_resolve(path[0] == '/' ? path : path_join(folder, path));
}

/* A task that wrote "gitdir: ~/.ssh" must not get that folder shared with the next one. */
static const char *find_outer_git_dir(const char *top, const char *git_dir)
{
	if (!git_dir || path_within(git_dir, top))
		return NULL;

	const char *back = path_in_file(git_dir, "gitdir", "");
	const char *worktrees = path_parent(git_dir);
	const char *outer = checkout_around(path_parent(top));

	if (back && text_equal(back, path_join(top, ".git")) &&
	    text_equal(path_name(worktrees), "worktrees"))
		return path_parent(worktrees);
	/* A submodule, of a checkout that is above board itself. */
	const char *above = outer && !text_equal(outer, top) ? checkout_git_dir(outer) : NULL;

	return above && path_beneath(git_dir, path_join(above, "modules")) &&
			       (path_beneath(above, outer) || find_outer_git_dir(outer, above))
		       ? git_dir
		       : NULL;
}

const char *checkout_git_dir(const char *top)
{
	return path_in_file(top, ".git", "gitdir: ") ?: path_resolve(path_join(top, ".git"));
}

const char *checkout_outer_git_dir(const char *top)
{
	return find_outer_git_dir(top, checkout_git_dir(top));
}

static void find_git(struct in_place *place)
{
	const char *git_dir = checkout_git_dir(place->top);
	const char *common_dir = git_dir ? path_in_file(git_dir, "commondir", "") : NULL;

	APPEND(place->git_paths, path_join(place->top, ".git"));
	strings_extend(&place->git_paths, (const char *[]){ git_dir, common_dir, NULL });
	strings_sort_unique(&place->git_paths);
	place->outer_git_dir = find_outer_git_dir(place->top, git_dir);
	common_dir = common_dir ? common_dir : git_dir;
	if (git_dir && (place->outer_git_dir ? text_equal(common_dir, place->outer_git_dir)
					     : path_beneath(git_dir, place->top) &&
						       path_beneath(common_dir, place->top))) {
		place->git_dir = git_dir;
		place->common_dir = common_dir;
	}
}

void in_place_at(struct in_place *place, const char *top, bool is_checkout)
{
	*place = (struct in_place){ .top = top };
	if (is_checkout)
		find_git(place);
}

const char *checkout_of_user(const char *path)
{
	const char *top = checkout_around(path);

	for (; top && !is_too_wide(top); top = checkout_around(path_parent(top))) {
		if (!text_equal(top, path) && (file_mode(AT_FDCWD, top, 0) & S_ISVTX))
			return NULL;
		if (maker_of(path_join(top, ".git"), IGNORED) != MAKER_TASK)
			return top;
	}
	return NULL;
}

bool checkout_tracks(const char *top, const char *folder)
{
	struct repository repository = { .top = top, .owner = caller()->id };
	struct stat about;

	if (text_equal(top, folder))
		return true;
	if (maker_check_around(top, IGNORED) < 0)
		return false;
	if (caller()->is_root && lstat(path_join(top, ".git"), &about) == 0)
		repository.owner = user_with_uid(about.st_uid);

	struct program git =
		HOST_GIT(&repository, "ls-files", "-z", "--", pool_format(":(literal)%s/", folder));

	git.directory = top;
	return repository_items(git, '\0').count > 0;
}

int in_place_find(struct in_place *place, struct error *err)
{
	const char *here = caller()->directory;
	const char *checkout = checkout_around(here);

	/* A home that is kept in git does not make each folder in it a part of that checkout. */
	if (checkout && !text_equal(checkout, here) &&
	    (is_too_wide(checkout) || is_planted(checkout, here)))
		checkout = NULL;
	in_place_at(place, checkout ? checkout : here, checkout);
	if (is_too_wide(place->top))
		return fail(err,
			    "--in-place would let the task write to all of %s%s; start cordon in "
			    "a project's folder",
			    place->top, text_equal(place->top, "/") ? "" : ", the home included");
	return 0;
}
