/* Changes to a folder that a task has had, where it lies. */
#include "store/snapshots/layer_files.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/file_clock.h"
#include "common/stack.h"
#include "seccomp/move_up.h"
#include "worktree/host/rights.h"

#include <linux/limits.h>
#include <stdio.h>
#include <sys/xattr.h>

enum { BLOCK_BYTES = 512 };

struct sealing {
	bool is_upper;
	int64_t now;
	int64_t bytes;
};

static int remove_marks(const struct sealing *work, int folder, const char *name,
			const struct stat *about)
{
	static char list[XATTR_LIST_MAX];
	const char *path = pool_format("/proc/self/fd/%d/%s", folder, name);
	ssize_t length = llistxattr(path, list, sizeof list);

	if (length < 0 && errno != ENOTSUP)
		return -1;
	for (const char *mark = list; length > 0 && mark < list + length;
	     mark += strlen(mark) + 1) {
		if (!text_after(mark, OVERLAY_MARKS) ||
		    (work->is_upper && text_equal(mark, OPAQUE_MARK)))
			continue;

		LEND_RIGHTS(folder, name, about, S_IWUSR);

		TRY(lremovexattr(path, mark));
	}
	return 0;
}

static int seal_entry(struct sealing *work, int folder, const char *name, int depth);

static int seal_within(struct sealing *work, int parent, const char *name, const struct stat *about,
		       int depth)
{
	POOL_SCOPE;
	LEND_RIGHTS(parent, name, about, S_IWUSR);
	autoclose int folder = open_directory(parent, name);
	strings names = { 0 };

	if (depth > LAYER_DEPTH_MOST)
		return errno = ENAMETOOLONG, -1;
	if (folder < 0 || list_folder(folder, ".", &names) < 0)
		return -1;
	FOR_EACH (entry, names)
		TRY(seal_entry(work, folder, *entry, depth + 1));
	return 0;
}

/* No process of the task is left, so a name stays what lstat has shown. */
static int seal_entry(struct sealing *work, int folder, const char *name, int depth)
{
	const struct owner own = caller()->id;
	struct stat about;

	TRY(fstatat(folder, name, &about, AT_SYMLINK_NOFOLLOW));

	bool is_folder = S_ISDIR(about.st_mode);
	mode_t mode =
		(about.st_mode & (ACCESSPERMS | S_ISVTX)) | S_IRUSR | (is_folder ? S_IXUSR : 0);

	if (work->is_upper && is_whiteout(&about))
		return 0;
	if (!is_folder && !S_ISREG(about.st_mode) && !S_ISLNK(about.st_mode))
		return unlinkat(folder, name, 0);
	/* What root's task changes in an image belongs to a uid that no later task has. */
	if (about.st_uid != own.uid)
		TRY(fchownat(folder, name, own.uid, own.gid, AT_SYMLINK_NOFOLLOW));
	/* Or a file that changes later would not look newer than what was built from it. */
	if (about.st_mtime > work->now / NANOSECONDS_A_SECOND)
		TRY(utimensat(folder, name, NULL, AT_SYMLINK_NOFOLLOW));
	if (S_ISLNK(about.st_mode))
		return 0;
	if (mode != (about.st_mode & ALLPERMS))
		TRY(fchmodat(folder, name, mode, 0));
	about.st_mode = (about.st_mode & S_IFMT) | mode;
	work->bytes += about.st_blocks * BLOCK_BYTES / (is_folder ? 1 : (int64_t)about.st_nlink);
	TRY(remove_marks(work, folder, name, &about));
	return is_folder ? seal_within(work, folder, name, &about, depth) : 0;
}

int layer_seal(const char *path, bool is_upper, int64_t *bytes, struct error *err)
{
	struct sealing work = { .is_upper = is_upper, .now = file_clock(path_parent(path)) };
	autoclose int parent = open_directory(AT_FDCWD, path_parent(path));

	if (parent >= 0 && !file_exists(parent, path_name(path)))
		return 0;
	if (parent < 0 || seal_entry(&work, parent, path_name(path), 0) < 0)
		return errno == ENAMETOOLONG ? fail(err, "folders are nested over %d deep in %s",
						    LAYER_DEPTH_MOST, path)
					     : fail_errno(err, "cannot seal %s", path);
	*bytes += work.bytes;
	return 0;
}

/* Each name that was moved has left a whiteout, if a lower layer has it. Nothing else is replaced.
 */
static void move_back(int from, int to, int depth)
{
	struct stat moved;
	struct stat there;

	FOR_EACH (name, names_in(from, ".")) {
		if (fstatat(from, *name, &moved, AT_SYMLINK_NOFOLLOW) < 0)
			continue;

		LEND_RIGHTS(from, *name, &moved, S_ISDIR(moved.st_mode) ? S_IRWXU : 0);
		bool is_taken = fstatat(to, *name, &there, AT_SYMLINK_NOFOLLOW) == 0;

		if (is_taken && is_whiteout(&there) && S_ISDIR(moved.st_mode)) {
			if (make_opaque(from, *name) == 0 &&
			    renameat2(from, *name, to, *name, RENAME_EXCHANGE) == 0)
				unlinkat(from, *name, 0);
		} else if (!is_taken || is_whiteout(&there)) {
			renameat(from, *name, to, *name);
		} else if (is_whiteout(&moved) || moved.st_ino == there.st_ino) {
			unlinkat(from, *name, 0);
		} else if (depth < LAYER_DEPTH_MOST) {
			struct lent_rights theirs = rights_lend(to, *name, &there, S_IRWXU);
			autoclose int inner_from = open_directory(from, *name);
			autoclose int inner_to = open_directory(to, *name);

			if (inner_from >= 0 && inner_to >= 0)
				move_back(inner_from, inner_to, depth + 1);
			unlinkat(from, *name, AT_REMOVEDIR);
			rights_return(&theirs);
		}
	}
}

static void undo_moves(int parent, const char *name, int depth)
{
	POOL_SCOPE;
	autoclose int folder = depth > LAYER_DEPTH_MOST ? -1 : open_directory(parent, name);

	if (folder < 0)
		return;
	FOR_EACH (entry, names_in(folder, ".")) {
		autoclose int moving =
			text_after(*entry, MOVE_PREFIX) ? open_directory(folder, *entry) : -1;

		if (moving >= 0) {
			move_back(moving, folder, 0);
			unlinkat(folder, *entry, AT_REMOVEDIR);
		}
	}

	autoclosedir DIR *listing = open_listing(folder, ".");

	FOR_EACH_ENTRY (entry, listing)
		if (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN)
			undo_moves(folder, entry->d_name, depth + 1);
}

void layer_undo_moves(const char *path)
{
	undo_moves(AT_FDCWD, path, 0);
}
