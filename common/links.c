#include "common/links.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

#include <sys/stat.h>

bool walk_next(struct walk *walk)
{
	if (walk->target) {
		walk->rest = pool_format("%s/%s", walk->target, walk->rest);
		walk->has_looped = ++walk->links > LINKS_MOST;
	} else if (walk->step) {
		walk->folder = walk->step;
	}
	if (!*walk->rest || walk->has_looped)
		return false;

	size_t length = strcspn(walk->rest, "/");

	walk->step = length ? path_tidy(pool_slice(walk->rest, length), walk->folder) : "/";
	walk->rest += length + strspn(walk->rest + length, "/");
	walk->target = NULL;
	return true;
}

const char *walk_read_link(struct walk *walk)
{
	if (!walk->root)
		return walk->target = read_link(AT_FDCWD, walk->step);

	/* A link that was not read must not lead out of the root. */
	autoclose int entry = open_without_links(AT_FDCWD, path_moved(walk->step, "/", walk->root),
						 O_PATH | O_NOFOLLOW, 0);

	return walk->target = entry < 0 ? NULL : read_link(entry, "");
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

/* A later link of a chain is not the user's to spell, so it passes if they cannot change it. */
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
const char *path_untrusted_link(const char *path, const char *home, bool stray, strings trusted)
{
	struct link_search search = { path_resolve(home) ?: home, stray, trusted };
	struct walk walk = { .folder = "/", .rest = path };
	size_t spelled = strlen(path); /* how much of what is left is the user's own spelling */

	while (walk_next(&walk) && (walk_read_link(&walk) || errno == EINVAL)) {
		bool is_spelled = strlen(walk.rest) < spelled;

		if (walk.target && is_suspect(&search, walk.step, is_spelled))
			return walk.step;
		if (is_spelled)
			spelled = strlen(walk.rest);
	}
	return NULL;
}

const char *path_stray_link(const char *path, const char *home)
{
	return path_untrusted_link(path, home, true, (strings){ 0 });
}

const char *path_loose_link(const char *path, const char *home)
{
	return path_untrusted_link(path, home, false, (strings){ 0 });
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
