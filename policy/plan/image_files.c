#include "policy/plan/image_files.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

#include <limits.h>
#include <sys/stat.h>

enum { LINKS_MOST = 40, NAMES_MOST = 128, FILE_MOST_MIB = 4 };

/* `path` has no link but for a last one, which is opened itself. */
static int open_entry(const char *root, const char *path)
{
	return open_without_links(AT_FDCWD, path_moved(path, "/", root), O_PATH | O_NOFOLLOW, 0);
}

static const char *destination_of(const char *root, const char *path)
{
	autoclose int entry = open_entry(root, path);
	char destination[PATH_MAX];
	ssize_t length = entry < 0 ? -1 : readlinkat(entry, "", destination, sizeof destination);

	return length > 0 ? pool_slice(destination, (size_t)length) : NULL;
}

static size_t count_names(const char *path)
{
	size_t count = 1;

	for (; *path; path++)
		count += *path == '/';
	return count;
}

const char *image_follow(const char *root, const char *path, strings covered)
{
	const char *reached = "/";
	size_t names = count_names(path);

	for (int links = 0;
	     names <= NAMES_MOST && links <= LINKS_MOST && strlen(path) < PATH_MAX;) {
		path += strspn(path, "/");
		if (!*path)
			return reached;

		const char *name = pool_slice(path, strcspn(path, "/"));
		const char *next = path_tidy(name, reached);
		const char *destination =
			path_within_any(next, covered) ? NULL : destination_of(root, next);

		if (!destination || path_within_any(path_tidy(path, reached), covered)) {
			path += strlen(name);
			reached = next;
			continue;
		}
		path = pool_format("%s%s", destination, path + strlen(name));
		names += count_names(destination);
		links++;
		if (destination[0] == '/')
			reached = "/";
	}
	return NULL;
}

/* Its path on the host, if it is of that type. */
static const char *find(const char *root, const char *path, mode_t type)
{
	const char *real = image_follow(root, path, (strings){ 0 });
	autoclose int entry = real ? open_entry(root, real) : -1;
	struct stat about;

	return entry >= 0 && fstat(entry, &about) == 0 && (about.st_mode & S_IFMT) == type
		       ? path_moved(real, "/", root)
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
	size_t size = 0;
	const char *text = file < 0 ? NULL : read_rest(file, MIB(FILE_MOST_MIB), &size);

	return text ? text : "";
}
