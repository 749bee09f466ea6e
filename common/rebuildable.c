#include "common/rebuildable.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* Only names that no person gives to results. "build", "dist", "out" and "target" can hold some. */
static const char *const names[] = {
	".ccls-cache",	   ".eslintcache",   ".gradle",		 ".mypy_cache",	 ".nox",
	".parcel-cache",   ".pnpm-store",    ".pytest_cache",	 ".ruff_cache",	 ".sass-cache",
	".stylelintcache", ".tox",	     ".turbo",		 ".venv",	 ".zig-cache",
	"__pycache__",	   "__pypackages__", "bower_components", "node_modules", ".angular",
	".dart_tool",	   ".eggs",	     ".hypothesis",	 ".nuxt",	 ".nyc_output",
	".svelte-kit",
};

static const char *const endings[] = { ".egg-info", ".pyc", ".tsbuildinfo" };

#define CACHE_SIGNATURE "Signature: 8a477f597d28d172789f06886806bc55"
#define VENV_PARTS "/pyvenv.cfg/.gitignore/bin/etc/include/lib/lib64/man/share/"

static bool starts_with(int folder, const char *name, const char *file, const char *start)
{
	char path[NAME_MAX + sizeof "/" + NAME_MAX];
	char text[64] = "";

	snprintf(path, sizeof path, "%s/%s", name, file);

	autoclose int fd = open_without_links(folder, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);

	return fd >= 0 && pread(fd, text, sizeof text - 1, 0) > 0 && text_after(text, start);
}

/* People also make one in the folder that they then work in. */
static bool is_only_a_venv(int folder, const char *name)
{
	autoclosedir DIR *listing = starts_with(folder, name, "pyvenv.cfg", "home = ")
					    ? open_listing(folder, name)
					    : NULL;
	char part[NAME_MAX + sizeof "//"];

	FOR_EACH_ENTRY (entry, listing) {
		snprintf(part, sizeof part, "/%s/", entry->d_name);
		if (!strstr(VENV_PARTS, part))
			return false;
	}
	return listing;
}

bool is_rebuildable(int folder, const char *name)
{
	for (size_t i = 0; i < COUNT(endings); i++)
		if (text_ends_with(name, endings[i]))
			return true;
	return TEXT_AMONG(name, names) ||
	       starts_with(folder, name, "CACHEDIR.TAG", CACHE_SIGNATURE) ||
	       is_only_a_venv(folder, name) ||
	       (text_equal(name, "_") && starts_with(folder, name, "husky.sh", ""));
}
