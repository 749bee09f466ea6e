#include "worktree/host/empty_refs.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

#include <sys/stat.h>

enum { DEPTH_MOST = 32, REF_SIZE_MOST = 65 };

/* Where the size reached the disk and the data did not, the file reads as zeros. */
static bool is_blank(int folder, const char *name)
{
	static const char zeros[REF_SIZE_MOST];
	char bytes[REF_SIZE_MOST + 1];
	autoclose int fd = open_without_links(folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);

	if (fd < 0 || !S_ISREG(file_mode(fd, "", AT_EMPTY_PATH)))
		return false;

	ssize_t size = read(fd, bytes, sizeof bytes);

	return size >= 0 && size <= REF_SIZE_MOST && memcmp(bytes, zeros, (size_t)size) == 0;
}

static void search(int top, const char *path, int depth, strings *found)
{
	autoclose int folder = open_directory(top, path);

	if (folder < 0 || depth > DEPTH_MOST)
		return;
	FOR_EACH (name, names_in(folder, ".")) {
		if (!text_ends_with(*name, ".lock") && is_blank(folder, *name))
			APPEND(*found, path_join(path, *name));
		else
			search(top, path_join(path, *name), depth + 1, found);
	}
}

strings empty_refs_find(const char *common_dir)
{
	autoclose int top = open_directory(AT_FDCWD, common_dir);
	strings found = { 0 };

	if (top >= 0) {
		search(top, "refs/cordon", 0, &found);
		search(top, "refs/heads/cordon", 0, &found);
	}
	return found;
}

int empty_refs_remove(const char *common_dir, const char *ref)
{
	autoclose int folder = open_directory(AT_FDCWD, path_parent(path_join(common_dir, ref)));

	if (folder < 0)
		return errno == ENOENT ? 0 : -1;
	/* Another reaper may have saved work there meanwhile. */
	if (!is_blank(folder, path_name(ref)))
		return 0;
	return unlinkat(folder, path_name(ref), 0) < 0 && errno != ENOENT ? -1 : 0;
}
