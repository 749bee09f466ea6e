#include "worktree/in_place/aside.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/remove.h"
#include "worktree/host/copy.h"
#include "worktree/host/rights.h"

#include <stdio.h>

/* The search goes no deeper, so a folder down there was moved as a whole. */
enum { DEPTH_MOST = 101 };

struct sweep {
	const struct protection *protection;
	int task_folder;
	struct aside *aside;
};

/* Renames it, or where that cannot be, copies and removes it. */
static int carry_off(const struct sweep *sweep, const struct protected *entry, const char *harmless)
{
	autoclose int to = open_parent_beneath(sweep->task_folder,
					       path_join(ASIDE_FOLDER, entry->path), false);
	/* An earlier attempt may have been cut short. */
	bool is_taken = file_exists(to, entry->name);
	const struct copy copy = { entry->path, to, is_taken ? harmless : entry->name, COPY_WHOLE };

	TRY(to);
	if (renameat(entry->folder, harmless, to, copy.name) == 0)
		return 0;
	TRY(copy_item(entry->folder, harmless, &copy, IGNORED));
	/* It may be the user's only copy. */
	TRY(syncfs(sweep->task_folder));
	return remove_tree(entry->folder, harmless);
}

static int move_aside(void *context, const struct protected *entry, struct error *err)
{
	const struct sweep *sweep = context;
	struct stat folder = { 0 };

	(void)err;
	if (protection_knows(sweep->protection, entry->folder, entry->name,
			     path_join(sweep->protection->top, entry->path)))
		return 0;
	fstat(entry->folder, &folder);

	const char *harmless = pool_format(ASIDE_PREFIX "%s-%.100s", random_hex(8), entry->name);
	LEND_RIGHTS(entry->folder, ".", &folder, S_IRWXU);

	/* First, as that cannot fail for want of space, or for anything in it. */
	if (renameat(entry->folder, entry->name, entry->folder, harmless) < 0) {
		if (errno == ENOENT)
			return 1;
		APPEND(sweep->aside->stuck, pool_format("%s (%s)", entry->path, strerror(errno)));
		return 0;
	}
	if (carry_off(sweep, entry, harmless) == 0)
		APPEND(sweep->aside->moved, entry->path);
	else
		APPEND(sweep->aside->renamed,
		       pool_format("%.*s%s", (int)(strlen(entry->path) - strlen(entry->name)),
				   entry->path, harmless));
	return 1;
}

int aside_sweep(struct protection *protection, int task_folder, struct aside *aside,
		struct error *err)
{
	struct sweep sweep = { protection, task_folder, aside };
	int result = protection_walk(protection, move_aside, &sweep, err);

	strings_sort_unique(&aside->moved);
	return result;
}

/* As against a folder that was only made on the way to one. */
static bool is_one_piece(const struct aside_folder *aside, const char *path, int depth)
{
	const char *name = path_name(path);

	return depth >= DEPTH_MOST || strcasecmp(name, ".git") == 0 ||
	       text_after(name, ASIDE_PREFIX) || strings_contain(aside->noted, path) ||
	       flag_of(pool_format("%s/", path), aside->rules) == FLAG_CONFIGURATION;
}

static void list_below(const struct aside_folder *aside, int parent, const char *name,
		       const char *path, int depth, bool prunes, strings *paths)
{
	autoclose int folder = open_directory(parent, name);
	strings names = { 0 };

	if (folder < 0 && errno == ENOENT)
		return;
	if (folder < 0 || (depth && is_one_piece(aside, path, depth)) ||
	    list_folder(folder, ".", &names) < 0) {
		APPEND(*paths, depth ? path : ".");
		return;
	}
	FOR_EACH (inner, names)
		list_below(aside, folder, *inner, depth ? path_join(path, *inner) : *inner,
			   depth + 1, prunes, paths);
	if (prunes)
		unlinkat(parent, name, AT_REMOVEDIR);
}

strings aside_list(const struct aside_folder *aside, bool prunes)
{
	strings paths = { 0 };

	list_below(aside, aside->task_folder, ASIDE_FOLDER, "", 0, prunes, &paths);
	strings_sort_unique(&paths);
	return paths;
}

/* What root makes in another's workspace is to be that user's. */
static int hand_over(int folder, const char *name, const struct stat *owner)
{
	strings names = { 0 };

	if (!caller()->is_root)
		return 0;

	autoclose int inner = open_directory(folder, name);

	if (inner >= 0)
		TRY(list_folder(inner, ".", &names));
	FOR_EACH (entry, names)
		TRY(hand_over(inner, *entry, owner));
	return fchownat(folder, name, owner->st_uid, owner->st_gid, AT_SYMLINK_NOFOLLOW);
}

/* NFS, for one, cannot refuse by itself. */
static int rename_to_a_free_name(int from, int to, const char *name)
{
	if (renameat2(from, name, to, name, RENAME_NOREPLACE) == 0)
		return 0;
	if (errno != EINVAL)
		return -1;
	if (file_exists(to, name))
		errno = EEXIST;
	return errno == ENOENT ? renameat(from, name, to, name) : -1;
}

/* By way of a private folder, so that it comes whole or not at all. */
static int copy_back(int from, const struct copy *place, const char *draft,
		     const struct stat *owner, struct error *err)
{
	autoclose int folder = open_without_links(place->folder, draft, O_RDONLY | O_DIRECTORY, 0);
	struct copy copy = *place;

	if (folder < 0)
		return fail_errno(err, "cannot open a folder beside it");
	copy.folder = folder;
	TRY(copy_item(from, place->name, &copy, err));
	if (hand_over(folder, place->name, owner) < 0 ||
	    rename_to_a_free_name(folder, place->folder, place->name) < 0 || syncfs(folder) < 0)
		return fail_errno(err, "cannot put its copy in place");
	return remove_tree(from, place->name) < 0
		       ? fail_errno(err, "it is back, but cannot be deleted from the task's folder")
		       : 0;
}

int aside_restore(int task_folder, int top, const char *path, struct error *err)
{
	const char *kept = path_join("/" ASIDE_FOLDER, path);
	const char *name = path_name(kept);
	autoclose int from = open_directory(task_folder, path_parent(kept) + 1);
	struct stat about;

	if (from < 0 || !file_exists(from, name))
		return fail(err, "it is not among what was moved aside, which 'cordon ps' lists");

	autoclose int to = open_parent_beneath(top, path, true);

	if (to < 0 && (errno == ELOOP || errno == ENOTDIR))
		return fail(err, "a link or a file is in the place of its folder; move that away");
	if (to < 0 || fstat(to, &about) < 0)
		return fail_errno(err, "cannot open its folder");
	if (file_exists(to, name))
		return fail(err, "something else has that name now; move that away");

	LEND_RIGHTS(to, ".", &about, S_IRWXU);

	if (rename_to_a_free_name(from, to, name) == 0)
		return 0;

	const char *draft = errno == EXDEV ? pool_format(ASIDE_PREFIX "%s", random_hex(8)) : NULL;

	if (!draft || mkdirat(to, draft, 0700) < 0)
		return fail_errno(err, "cannot move it");

	int result =
		copy_back(from, &(struct copy){ path, to, name, COPY_WHOLE }, draft, &about, err);

	remove_tree(to, draft);
	return result;
}
