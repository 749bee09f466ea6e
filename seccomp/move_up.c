#include "seccomp/move_up.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "seccomp/plain_modes.h"

#include <linux/limits.h>
#include <poll.h>
#include <search.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

/* Each level holds two descriptors. */
enum { DEPTH_MOST = 200 };

struct move {
	const struct mover *mover;
	int aside;    /* the temporary folder */
	void *linked; /* for tsearch(): the files with several names that are there by now */
	bool is_back; /* from there, when no failure may stop the rest */
};

struct linked_file {
	char identity[96]; /* first, as the key */
	const char *path;
};

static int own_rename(int from, const char *old, int to, const char *new, unsigned flags)
{
	return (int)syscall(SYS_renameat2, from, old, to, new, flags, OWN_RENAME);
}

static int compare(const void *left, const void *right)
{
	return strcmp(left, right);
}

static void leave_to_pool(void *file)
{
	(void)file;
}

/* Copying up parts the names of one file, so each after the first is linked anew. */
static int move_link(struct move *move, int from, int to, const char *path,
		     const struct stat *about)
{
	struct linked_file *file = pool_zeroed(sizeof *file);
	const char *name = path_name(path);

	/* The number alone could by now be another file's. */
	snprintf(file->identity, sizeof file->identity, "%lx %lx %lx %lx %lx", about->st_dev,
		 about->st_ino, about->st_size, about->st_mtim.tv_sec, about->st_mtim.tv_nsec);
	file->path = pool_copy(path);

	struct linked_file **first = tsearch(file, &move->linked, compare);
	autoclose int folder = first && *first != file
				       ? open_directory(move->aside, path_parent((*first)->path))
				       : -1;

	if (folder < 0 || linkat(folder, path_name((*first)->path), to, name, 0) < 0)
		return own_rename(from, name, to, name, RENAME_NOREPLACE);
	if (unlinkat(from, name, 0) == 0)
		return 0;
	unlinkat(to, name, 0);
	return -1;
}

/* A folder must be writable to give up its entries, and even to get another parent. */
static DIR *open_up(int parent, const char *name, struct stat *about)
{
	autoclose int folder = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (folder < 0 || fstat(folder, about) < 0 ||
	    ((about->st_mode & S_IRWXU) != S_IRWXU &&
	     chmod(pool_format("/proc/self/fd/%d", folder),
		   (about->st_mode & PLAIN_BITS) | S_IRWXU) < 0))
		return NULL;
	return open_listing(folder, ".");
}

static void restore(const struct move *move, DIR *folder, const struct stat *about)
{
	if (file_mode(dirfd(folder), "", AT_EMPTY_PATH) != about->st_mode)
		fchmod(dirfd(folder),
		       about->st_mode & (move->mover->has_plain_modes ? PLAIN_BITS : ALLPERMS));
	futimens(dirfd(folder), (struct timespec[]){ about->st_atim, about->st_mtim });
}

static int copy_attributes(int from, int to)
{
	static char names[XATTR_LIST_MAX];
	static char value[XATTR_SIZE_MAX];
	ssize_t length = flistxattr(from, names, sizeof names);

	for (const char *name = names; name - names < length; name += strlen(name) + 1) {
		if (!text_after(name, "user."))
			continue;

		ssize_t size = fgetxattr(from, name, value, sizeof value);

		/* EOPNOTSUPP is the filter's, where root's task may make user namespaces. */
		if (size < 0 ||
		    (fsetxattr(to, name, value, (size_t)size, 0) < 0 && errno != EOPNOTSUPP))
			return -1;
	}
	return length < 0 ? -1 : 0;
}

static int move_folder(struct move *move, int from, int to, const char *path);

static int move_entry(struct move *move, int from, int to, const char *path)
{
	const char *name = path_name(path);
	struct stat about;

	if (!move->is_back && poll(&(struct pollfd){ .fd = move->mover->supervisor }, 1, 0) > 0)
		return -1;
	if (fstatat(from, name, &about, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : -1;
	if (S_ISDIR(about.st_mode))
		return move_folder(move, from, to, path);
	if (about.st_nlink > 1 && !move->is_back)
		return move_link(move, from, to, path, &about);
	return own_rename(from, name, to, name, RENAME_NOREPLACE);
}

/* Into a folder of the same name in `to`, which on the way back is there already. */
static int move_entries(struct move *move, DIR *source, int to, const char *path,
			const struct stat *about)
{
	const char *name = path_name(path);
	bool is_new = mkdirat(to, name, S_IRWXU) == 0;
	autoclosedir DIR *target = open_up(to, name, &(struct stat){ 0 });
	int result = 0;

	if (!target || (is_new && copy_attributes(dirfd(source), dirfd(target)) < 0)) {
		if (is_new)
			unlinkat(to, name, AT_REMOVEDIR);
		return -1;
	}
	FOR_EACH_ENTRY (entry, source) {
		result |= move_entry(move, dirfd(source), dirfd(target),
				     path_join(path, entry->d_name));
		if (result < 0 && !move->is_back)
			break;
	}
	restore(move, target, about);
	return result;
}

/* `path` is from the temporary folder. What is in the upper layer alone goes in one step. */
static int move_folder(struct move *move, int from, int to, const char *path)
{
	const char *name = path_name(path);
	size_t depth = path_depth(path);
	struct stat about;
	autoclosedir DIR *source = open_up(from, name, &about);

	if (!source)
		return -1;

	bool is_moved = own_rename(from, name, to, name, 0) == 0;
	bool is_emptied = !is_moved && (errno == EXDEV || move->is_back) && depth < DEPTH_MOST &&
			  move_entries(move, source, to, path, &about) == 0;

	restore(move, source, &about);
	if (!is_emptied)
		return is_moved ? 0 : -1;
	return depth > 0 || move->is_back ? unlinkat(from, name, AT_REMOVEDIR) : 0;
}

/* Onto a folder that is not empty, no rename succeeds, but the overlay looks for EXDEV first. */
static bool is_lower(int parent, const char *name, int aside, const char *aside_name)
{
	bool result = mkdirat(aside, name, S_IRWXU) == 0 &&
		      own_rename(parent, name, parent, aside_name, 0) < 0 && errno == EXDEV;

	unlinkat(aside, name, AT_REMOVEDIR);
	return result;
}

void move_up(const struct mover *mover, int parent, const char *name)
{
	const char *aside_name = pool_format(MOVE_PREFIX "%s", random_hex(8));

	if (mkdirat(parent, aside_name, S_IRWXU) < 0)
		return;

	autoclosedir DIR *aside = open_up(parent, aside_name, &(struct stat){ 0 });
	struct move move = { .mover = mover, .aside = aside ? dirfd(aside) : -1 };

	/* With no extended attributes, as on a tmpfs before Linux 6.6, no folder could go back. */
	if (fgetxattr(move.aside, "user.cordon", NULL, 0) < 0 && errno == ENODATA &&
	    is_lower(parent, name, move.aside, aside_name)) {
		move_folder(&move, parent, move.aside, name);
		tdestroy(move.linked, leave_to_pool);
		/* If all has gone well, this is one rename over the emptied folder. */
		move.is_back = true;
		move_folder(&move, move.aside, parent, name);
	}
	unlinkat(parent, aside_name, AT_REMOVEDIR);
}
