#include "worktree/host/lfs.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/progress.h"
#include "common/search_path.h"
#include "worktree/host/durable.h"

#include <sha2.h>
#include <stdio.h>
#include <sys/stat.h>

enum { FOLDER_LEVELS = 2, TOTAL_MOST_GIB = 64 };

struct lfs_import {
	const struct worktree *worktree;
	off_t room;
	bool failed;
	struct error *err;
};

const char *lfs_path(const char *folder, const char *name)
{
	return pool_format("%s/%.2s/%.2s/%.64s", folder, name, name + 2, name);
}

bool lfs_is_set_up(const struct worktree *worktree)
{
	return settings_value(worktree->snapshot.settings, "filter.lfs.clean") &&
	       search_path_program("git-lfs");
}

const char *lfs_store(const struct repository *source)
{
	const char *store = path_join(source->common_dir, "lfs/objects");
	autoclose int folder = open_directory(AT_FDCWD, store);

	return folder < 0 ? NULL : store;
}

const char *lfs_lent(const struct worktree *part)
{
	if (part->lending != LEND_VIEW)
		return lfs_store(&part->source);

	const char *held =
		read_file(AT_FDCWD, path_join(worktree_origin(part), LFS_HOLD), KIB(1), NULL);
	/* Relative to the state folder, which may have been moved. */
	const char *folder =
		held ? pool_format("%s/%s/objects", path_parent(path_parent(part->folder)), held)
		     : NULL;

	return folder && access(folder, F_OK) == 0 ? folder : NULL;
}

const char *lfs_draft(const struct worktree *worktree)
{
	return pool_format("%s/lfs/tmp/cordon-%s", worktree->source.common_dir, worktree->run_id);
}

/* The hash is of what was written, so it does not matter what becomes of `from` meanwhile. */
static int copy_and_hash(int from, int to, off_t size, char *digest)
{
	static uint8_t bytes[1 << 16];
	SHA2_CTX hash;

	SHA256Init(&hash);
	while (size > 0) {
		ssize_t got = read(from, bytes, sizeof bytes);

		if (got <= 0 || write_all(to, bytes, (size_t)got) < 0)
			return -1;
		SHA256Update(&hash, bytes, (size_t)got);
		size -= got;
		progress_tick(NO_DEADLINE);
	}
	SHA256End(&hash, digest);
	return 0;
}

static int store_object(struct lfs_import *work, int from, off_t size, const char *name)
{
	const struct repository *source = &work->worktree->source;
	const char *target = lfs_path(path_join(source->common_dir, "lfs/objects"), name);
	const char *draft = lfs_draft(work->worktree);
	char digest[SHA256_DIGEST_STRING_LENGTH] = "";
	ACT_ON_FILES_AS(source->owner);

	if (file_mode(AT_FDCWD, target, 0))
		return 0;
	if (size > work->room)
		return fail(work->err, "Git LFS objects beyond %d GiB", TOTAL_MOST_GIB);
	work->room -= size;
	unlink(draft);

	autoclose int to = make_folders(path_parent(draft), 0777) < 0
				   ? -1
				   : open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	bool copied = to >= 0 && copy_and_hash(from, to, size, digest) == 0 && fsync(to) == 0;

	if (copied && !text_equal(digest, name))
		error_set(work->err, STATUS_FAILED, 0, "the damaged Git LFS object %s", name);
	else if (!copied || make_folders(path_parent(target), 0777) < 0 ||
		 rename(draft, target) < 0 ||
		 durable_path(source->common_dir, path_parent(target)) < 0)
		error_set(work->err, STATUS_FAILED, errno, "the Git LFS object %s", name);
	else
		return 0;
	unlink(draft);
	return -1;
}

static int take_object(struct lfs_import *work, int folder, const char *name)
{
	autoclose int from = open_without_links(folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	struct stat about;

	if (from < 0 || fstat(from, &about) < 0 || !S_ISREG(about.st_mode))
		return fail(work->err, "the Git LFS object %s, which is no readable file", name);
	return store_object(work, from, about.st_size, name);
}

static int take_folder(struct lfs_import *work, int parent, const char *path, int level)
{
	autoclose int folder = open_directory(parent, path);
	size_t digits = level < FOLDER_LEVELS ? 2 : LFS_NAME_DIGITS;
	strings names = { 0 };

	if (folder < 0 && errno == ENOENT)
		return 0;
	if (folder < 0 || list_folder(folder, ".", &names) < 0)
		return fail_errno(work->err, "Git LFS objects");
	FOR_EACH (name, names)
		if (strlen(*name) == digits && text_made_of(*name, TEXT_HEX) &&
		    (level < FOLDER_LEVELS ? take_folder(work, folder, *name, level + 1)
					   : take_object(work, folder, *name)) < 0)
			work->failed = true;
	return 0;
}

int lfs_import(const struct worktree *worktree, struct error *err)
{
	struct lfs_import work = { .worktree = worktree,
				   .room = (off_t)TOTAL_MOST_GIB << 30,
				   .err = err };

	TRY(take_folder(&work, AT_FDCWD, path_join(worktree_git_dir(worktree), "lfs/objects"), 0));
	return work.failed ? -1 : 0;
}
