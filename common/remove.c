#include "common/remove.h"

#include "base/cleanup.h"
#include "base/files.h"

#include <stdio.h>
#include <sys/stat.h>

enum { REMOVE_DEPTH_MOST = 64 };

static int remove_entry(int folder, const char *name, int top, int depth);

static int empty_folder(int folder, int top, int depth)
{
	autoclosedir DIR *listing = open_listing(folder, ".");

	if (!listing)
		return -1;
	/* A pass can add entries to the top folder, so read until one finds nothing. */
	for (bool found = true; found; rewinddir(listing)) {
		const struct dirent *entry;

		for (found = false; (entry = next_entry(listing)); found = true)
			TRY(remove_entry(folder, entry->d_name, top, depth));
	}
	return 0;
}

static int remove_entry(int folder, const char *name, int top, int depth)
{
	struct statx about;
	char self[32];

	if (unlinkat(folder, name, 0) == 0 || errno == ENOENT)
		return 0;
	if (errno != EISDIR)
		return -1;

	autoclose int handle = openat(folder, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (handle < 0 || statx(handle, "", AT_EMPTY_PATH, 0, &about) < 0)
		return -1;
	if (about.stx_attributes & STATX_ATTR_MOUNT_ROOT) {
		errno = EXDEV;
		return -1;
	}
	/* Through the descriptor, as a name could turn into a link. A failure shows just below. */
	snprintf(self, sizeof self, "/proc/self/fd/%d", handle);
	chmod(self, 0700);
	/* A task can nest folders without end. Move a deep one up, to be met again there. */
	if (depth > REMOVE_DEPTH_MOST)
		return renameat(folder, name, top, random_hex(32));
	TRY(empty_folder(handle, depth == 0 ? handle : top, depth + 1));
	return unlinkat(folder, name, AT_REMOVEDIR);
}

int remove_tree(int folder, const char *name)
{
	return remove_entry(folder, name, -1, 0);
}

static bool is_hollow(int parent, const char *name, int depth)
{
	struct stat about;

	if (fstatat(parent, name, &about, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT;
	if (!S_ISDIR(about.st_mode))
		return about.st_size == 0;

	autoclosedir DIR *listing = depth > REMOVE_DEPTH_MOST ? NULL : open_listing(parent, name);

	if (!listing)
		return false;
	FOR_EACH_ENTRY (entry, listing)
		if (!is_hollow(dirfd(listing), entry->d_name, depth + 1))
			return false;
	return errno == 0;
}

bool tree_is_hollow(int folder, const char *name)
{
	return is_hollow(folder, name, 0);
}
