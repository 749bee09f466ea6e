#include "policy/plan/image_files.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/links.h"

#include <limits.h>
#include <sys/stat.h>

enum { NAMES_MOST = 128, FILE_MOST_MIB = 4 };

const char *image_follow(const char *root, const char *path, strings covered)
{
	struct walk walk = { .root = root, .folder = "/", .rest = path };
	size_t names = path_depth(path) + 1;
	size_t length = strlen(path);

	while (names <= NAMES_MOST && length < PATH_MAX) {
		if (!walk_next(&walk))
			return walk.has_looped ? NULL : walk.folder;
		if (path_within_any(walk.step, covered) ||
		    path_within_any(path_tidy(walk.rest, walk.step), covered) ||
		    !walk_read_link(&walk))
			continue;
		names += path_depth(walk.target) + 1;
		length = strlen(walk.target) + strlen(walk.rest);
	}
	return NULL;
}

/* Its path on the host, if it is of that type. */
static const char *find(const char *root, const char *path, mode_t type)
{
	const char *real = image_follow(root, path, (strings){ 0 });
	const char *on_host = real ? path_moved(real, "/", root) : NULL;
	autoclose int entry = real ? open_without_links(AT_FDCWD, on_host, O_PATH, 0) : -1;

	return entry >= 0 && (file_mode(entry, "", AT_EMPTY_PATH) & S_IFMT) == type ? on_host
										    : NULL;
}

bool image_has_folder(const char *root, const char *path)
{
	return find(root, path, S_IFDIR);
}

const char *image_read(const char *root, const char *path)
{
	const char *on_host = find(root, path, S_IFREG);
	autoclose int file =
		on_host ? open_without_links(AT_FDCWD, on_host, O_RDONLY | O_NONBLOCK, 0) : -1;
	const char *text = file < 0 ? NULL : read_rest(file, MIB(FILE_MOST_MIB), NULL);

	return text ? text : "";
}
