#include "common/rebuildable.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"
#include "common/patterns.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* Only names that no person gives to results. "build", "dist", "out" and "target" can hold some. */
static const char names[] =
	".angular .ccls-cache .dart_tool .eggs .eslintcache .gradle .hypothesis .mypy_cache .nox "
	".nuxt .nyc_output .parcel-cache .pnpm-store .pytest_cache .ruff_cache .sass-cache "
	".stylelintcache .svelte-kit .tox .turbo .venv .zig-cache __pycache__ __pypackages__ "
	"bower_components node_modules *.egg-info *.pyc *.tsbuildinfo";

#define CACHE_SIGNATURE "Signature: 8a477f597d28d172789f06886806bc55"
#define VENV_PARTS "pyvenv.cfg .gitignore bin etc include lib lib64 man share"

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

	FOR_EACH_ENTRY (entry, listing)
		if (!name_matches(entry->d_name, VENV_PARTS))
			return false;
	return listing;
}

bool is_rebuildable_name(const char *name)
{
	return name_matches(name, names);
}

bool is_rebuildable(int folder, const char *name)
{
	return is_rebuildable_name(name) ||
	       starts_with(folder, name, "CACHEDIR.TAG", CACHE_SIGNATURE) ||
	       is_only_a_venv(folder, name) ||
	       (text_equal(name, "_") && starts_with(folder, name, "husky.sh", ""));
}
