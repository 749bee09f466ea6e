#include "base/path.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const char *path_below(const char *path, const char *folder)
{
	if (folder[0] == '/' && !folder[1])
		return path[0] == '/' && !path[1] ? "" : path;
	while (*folder && *folder == *path) {
		folder++;
		path++;
	}
	return !*folder && (*path == '/' || !*path) ? path : NULL;
}

bool path_within(const char *path, const char *folder)
{
	return path_below(path, folder) != NULL;
}

bool path_beneath(const char *path, const char *folder)
{
	const char *rest = path_below(path, folder);

	return rest && rest[0];
}

bool path_within_any(const char *path, strings folders)
{
	FOR_EACH (folder, folders)
		if (path_within(path, *folder))
			return true;
	return false;
}

bool path_holds_any(const char *folder, strings paths)
{
	FOR_EACH (path, paths)
		if (path_within(*path, folder))
			return true;
	return false;
}

const char *path_moved(const char *path, const char *from, const char *to)
{
	const char *rest = path_below(path, from);

	if (!rest)
		return NULL;
	return rest[0] ? path_join(to, rest + 1) : to;
}

const char *path_join(const char *folder, const char *name)
{
	char *path = pool_zeroed(strlen(folder) + strlen(name) + 2);

	stpcpy(stpcpy(stpcpy(path, folder), text_equal(folder, "/") ? "" : "/"), name);
	return path;
}

const char *path_parent(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash != path ? pool_slice(path, (size_t)(slash - path)) : "/";
}

size_t path_depth(const char *path)
{
	size_t depth = 0;

	for (; *path; path++)
		depth += *path == '/';
	return depth;
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char *path_tidy(const char *path, const char *base)
{
	const char *tidy = path[0] == '/' ? "/" : base;

	FOR_EACH (name, text_pieces(path, '/')) {
		if (text_equal(*name, ".."))
			tidy = path_parent(tidy);
		else if (!text_equal(*name, "."))
			tidy = path_join(tidy, *name);
	}
	return tidy;
}

const char *path_resolve(const char *path)
{
	char resolved[PATH_MAX];
	bool is_tidy = path[0] == '/' && !strstr(path, "//") && !strstr(path, "/./") &&
		       !strstr(path, "/../") && !strchr("/.", path[strlen(path) - 1]);
	/* Most paths have no link, which one call shows; realpath() makes one for each name. */
	autoclose int direct = is_tidy ? open_without_links(AT_FDCWD, path, O_PATH, 0) : -1;

	if (direct >= 0)
		return pool_copy(path);
	if (is_tidy && errno == ENOENT)
		return NULL;
	return realpath(path, resolved) ? pool_copy(resolved) : NULL;
}

const char *path_resolve_start(const char *path)
{
	const char *real = path_resolve(path);

	if (real || text_equal(path, "/"))
		return real ? real : path;
	return path_join(path_resolve_start(path_parent(path)), path_name(path));
}

const char *checkout_around(const char *folder)
{
	for (;; folder = path_parent(folder)) {
		if (file_mode(AT_FDCWD, path_join(folder, ".git"), AT_SYMLINK_NOFOLLOW))
			return folder;
		if (text_equal(folder, "/"))
			return NULL;
	}
}

const char *path_find_program(const char *name, const char *search_path)
{
	FOR_EACH (folder, text_pieces(search_path, ':')) {
		const char *program = path_join(*folder, name);
		struct stat about;

		if (program[0] == '/' && stat(program, &about) == 0 && S_ISREG(about.st_mode) &&
		    access(program, X_OK) == 0)
			return program;
	}
	errno = ENOENT;
	return NULL;
}
