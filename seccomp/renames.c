#include "seccomp/renames.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "mounts/table.h"
#include "seccomp/callers_path.h"

#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>

/* The old name of a rename, or the new one. */
struct side {
	struct callers_path path;
	mode_t mode; /* 0 if nothing has that name */
	int parent;
	const char *name;
	const char *resolved;
};

static int look(pid_t caller, const __u64 arguments[2], struct side *side)
{
	char *text = side->path.text;

	TRY(callers_path_read(caller, (int)arguments[0], arguments[1], &side->path));
	/* A rename follows no final link, even with a slash behind it. */
	while (text_ends_with(text, "/"))
		text[strlen(text) - 1] = '\0';
	side->mode = file_mode(AT_FDCWD, text, AT_SYMLINK_NOFOLLOW);
	return 0;
}

/* Returns side->parent, for the caller to close. */
static int open_parent(struct side *side)
{
	side->name = path_name(side->path.text);
	side->parent = open(path_parent(side->path.text), O_PATH | O_DIRECTORY | O_CLOEXEC);

	const char *parent = read_link(AT_FDCWD, pool_format("/proc/self/fd/%d", side->parent));

	if (parent && !text_equal(side->name, ".") && !text_equal(side->name, ".."))
		side->resolved = path_join(parent, side->name);
	return side->parent;
}

static uint64_t mount_of(int folder, const char *name)
{
	struct statx about = { 0 };

	statx(folder, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, STATX_MNT_ID, &about);
	return about.stx_mnt_id;
}

/* Copying is dear, so none is done for a rename that the kernel will not get as far with. */
static bool reaches_overlay(const struct side *old, const struct side *new, unsigned flags)
{
	struct statfs system;

	return old->resolved && new->resolved &&fstatfs(old->parent, &system) == 0 &&
	       system.f_type == OVERLAYFS_SUPER_MAGIC &&mount_of(old->parent, "") ==
		       mount_of(new->parent, "") &&
	       !path_within(old->resolved, new->resolved) &&
	       !path_within(new->resolved, old->resolved) &&
	       (flags == RENAME_EXCHANGE ? old->mode && new->mode
		: flags			 ? flags == RENAME_NOREPLACE && !new->mode
					 : !new->mode || S_ISDIR(new->mode));
}

/*
 * Most folders that are renamed are the task's own, and this tells so without making a name that
 * others would see. Setting a time, to what it is, gives a lower folder an upper half, and the
 * overlay counts one link for a folder of two halves. On btrfs every folder has one.
 */
static bool may_be_lower(const struct side *side)
{
	struct stat about;

	return fstatat(side->parent, side->name, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
	       utimensat(side->parent, side->name,
			 (struct timespec[]){ about.st_atim, { .tv_nsec = UTIME_OMIT } },
			 AT_SYMLINK_NOFOLLOW) == 0 &&
	       fstatat(side->parent, side->name, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
	       about.st_nlink == 1;
}

static void prepare(const struct mover *mover, const struct side *side)
{
	mount_table mounts = { 0 };

	if (!S_ISDIR(side->mode) ||
	    mount_of(side->parent, side->name) != mount_of(side->parent, "") ||
	    !may_be_lower(side) || mount_table_read(&mounts, IGNORED) < 0)
		return;
	FOR_EACH (mount, mounts)
		if (path_within(mount->point, side->resolved))
			return;
	move_up(mover, side->parent, side->name);
}

void renames_prepare(const struct mover *mover, pid_t caller, const __u64 arguments[4],
		     unsigned flags)
{
	POOL_SCOPE;
	bool exchanges = flags == RENAME_EXCHANGE;
	struct side old = { 0 };
	struct side new = { 0 };

	if (look(caller, arguments, &old) < 0 || (!S_ISDIR(old.mode) && !exchanges) ||
	    look(caller, arguments + 2, &new) < 0)
		return;

	autoclose int old_parent = open_parent(&old);
	autoclose int new_parent = open_parent(&new);

	if (old_parent < 0 || new_parent < 0 || !reaches_overlay(&old, &new, flags))
		return;
	prepare(mover, &old);
	if (exchanges)
		prepare(mover, &new);
}
