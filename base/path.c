#include "base/path.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LINKS_MOST = 40 };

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

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char *path_tidy(const char *path, const char *base)
{
	const char *tidy = path[0] == '/' ? "/" : base;
	strings names = text_split(path, strlen(path), '/');

	FOR_EACH (name, names) {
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

static bool is_beyond_tasks(const char *folder, const char *home)
{
	static const char *const system[] = { "/etc", "/nix", "/proc", "/run", "/sys", "/usr" };

	for (size_t i = 0; i < COUNT(system); i++)
		if (path_within(folder, system[i]))
			return true;
	return path_within(home, folder) ||
	       (text_equal(path_parent(folder), "/") && !text_equal(folder, "/tmp"));
}

struct link_search {
	const char *home;
	bool stray; /* only one that leads out of its folder counts */
	strings trusted;
};

/* A later link of a chain is not the user's to spell, so one that the caller cannot change passes.
 */
static bool is_suspect(const struct link_search *search, const char *link, bool is_spelled)
{
	const char *folder = path_parent(link);
	const char *target = path_resolve(link);
	struct stat about;

	if (!target || is_beyond_tasks(folder, search->home) ||
	    path_within_any(folder, search->trusted) ||
	    (search->stray && path_beneath(target, folder)))
		return false;
	return is_spelled || stat(folder, &about) < 0 || about.st_uid == geteuid() ||
	       access(folder, W_OK) == 0;
}

/* Link by link, as the kernel goes: a trusted one does not vouch for those that it leads to. */
static const char *find_link(const char *path, struct link_search search)
{
	const char *real_home = path_resolve(search.home);
	const char *folder = "/";
	size_t spelled = strlen(path); /* how much of what is left is the user's own spelling */
	char text[PATH_MAX];

	search.home = real_home ? real_home : search.home;
	for (int links = 0; *path && links <= LINKS_MOST;) {
		size_t length = strcspn(path, "/");
		const char *step = length ? path_tidy(pool_slice(path, length), folder) : "/";
		ssize_t size = readlink(step, text, sizeof text);

		if (size < 0 && errno != EINVAL)
			break;
		if (size >= 0 && is_suspect(&search, step, strlen(path) <= spelled))
			return step;
		path += length + strspn(path + length, "/");
		spelled = strlen(path) < spelled ? strlen(path) : spelled;
		if (size < 0) {
			folder = step;
			continue;
		}
		path = pool_format("%.*s/%s", (int)size, text, path);
		links++;
	}
	return NULL;
}

const char *path_stray_link(const char *path, const char *home)
{
	return find_link(path, (struct link_search){ home, true });
}

const char *path_loose_link(const char *path, const char *home)
{
	return find_link(path, (struct link_search){ home, false });
}

const char *path_untrusted_link(const char *path, const char *home, bool stray, strings trusted)
{
	return find_link(path, (struct link_search){ home, stray, trusted });
}

const char *checkout_around(const char *folder)
{
	struct stat about;

	for (;; folder = path_parent(folder)) {
		if (lstat(path_join(folder, ".git"), &about) == 0)
			return folder;
		if (text_equal(folder, "/"))
			return NULL;
	}
}

bool path_barred_by_another(const char *path)
{
	struct stat about;

	while (stat(path, &about) < 0) {
		if (text_equal(path, "/"))
			return false;
		path = path_parent(path);
	}
	return about.st_uid != geteuid();
}

const char *path_find_program(const char *name, const char *search_path)
{
	strings folders = text_split(search_path, strlen(search_path), ':');

	FOR_EACH (folder, folders) {
		const char *program = path_join(*folder, name);
		struct stat about;

		if (program[0] == '/' && stat(program, &about) == 0 && S_ISREG(about.st_mode) &&
		    access(program, X_OK) == 0)
			return program;
	}
	errno = ENOENT;
	return NULL;
}
