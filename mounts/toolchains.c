#include "mounts/toolchains.h"

#include "core/path.h"
#include "core/text.h"

/* Managers whose programs on PATH are shims or links into other folders. All are below the home. */
static const struct {
	const char *on_path;
	const char *needs[6];
} managers[] = {
	{ ".cargo/bin", { ".rustup" } },
	{ ".pyenv", { ".pyenv" } },
	{ ".rbenv", { ".rbenv" } },
	{ ".nodenv", { ".nodenv" } },
	{ ".goenv", { ".goenv" } },
	{ ".asdf", { ".asdf", ".tool-versions" } },
	{ ".volta", { ".volta/tools", ".volta/layout.v3", ".volta/layout.v4" } },
	{ ".sdkman/candidates", { ".sdkman/candidates" } },
	{ ".local/share/mise", { ".local/share/mise" } },
	{ ".local/bin",
	  { ".local/pipx/venvs", ".local/share/pipx/venvs", ".local/share/uv/python",
	    ".local/share/uv/tools" } },
};

/*
 * Beside PREFIX/bin, what its programs load. Not etc/ or share/, nor PREFIX itself: npm, cargo
 * and the desktop keep credentials there.
 */
static const char *const prefix_parts[] = {
	"lib", "lib64", "libexec", "include", "pyvenv.cfg",
};

struct search {
	struct layout *layout;
	strings withheld;
};

static bool within_any(const char *path, strings folders)
{
	FOR_EACH (folder, folders)
		if (path_within(path, *folder))
			return true;
	return false;
}

static bool holds_any(const char *path, strings folders)
{
	FOR_EACH (folder, folders)
		if (path_within(*folder, path))
			return true;
	return false;
}

static bool is_out_of_sight(const struct search *search, const char *path)
{
	const struct mount_step *top = mount_plan_top(&search->layout->plan, path);

	return within_any(path, search->layout->private) &&
	       (!top || top->kind != MOUNT_SHARE || top->is_host_entry);
}

static void bring_back(const struct search *search, const char *path)
{
	const char *source = is_out_of_sight(search, path) ? path_resolve(path) : NULL;
	struct error ignored;

	/* A link must not bring back a whole home, or what the user hid. */
	if (!source || holds_any(source, search->layout->private) ||
	    within_any(source, search->withheld) || within_any(path, search->withheld))
		return;
	/* A virtualenv may lie in a workspace. The home's dot-folders are no task's to write. */
	if (!text_equal(source, path) &&
	    !text_after(path, pool_format("%s/.", search->layout->home)) &&
	    path_stray_link(path, search->layout->home))
		return;
	layout_share(search->layout,
		     (struct mount_step){ .target = path, .source = source, .optional = true },
		     &ignored);
}

static void bring_back_entry(const struct search *search, const char *entry)
{
	const char *home = search->layout->home;
	const char *prefix = path_parent(entry);

	if (!is_out_of_sight(search, entry))
		return;
	for (size_t i = 0; i < COUNT(managers); i++)
		if (path_within(entry, path_join(home, managers[i].on_path)))
			for (const char *const *need = managers[i].needs; *need; need++)
				bring_back(search, path_join(home, *need));
	if (!is_out_of_sight(search, entry))
		return;
	bring_back(search, entry);
	if (text_equal(path_name(entry), "bin") && !holds_any(prefix, search->layout->private))
		for (size_t i = 0; i < COUNT(prefix_parts); i++)
			bring_back(search, path_join(prefix, prefix_parts[i]));
}

void toolchains_share(struct layout *layout, const char *search_path, strings withheld)
{
	const struct search search = { layout, withheld };
	strings entries = text_split(search_path, strlen(search_path), ':');

	FOR_EACH (spelled, entries) {
		const char *entry = path_tidy(*spelled, "/");
		/* The home may be spelled through a link, which inside leads to the private one. */
		const char *in_home = path_moved(entry, caller()->home, layout->home);

		if ((*spelled)[0] == '/')
			bring_back_entry(&search, in_home ? in_home : entry);
	}
}
