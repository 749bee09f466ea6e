#include "common/links.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LINKS_MOST = 40 };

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
