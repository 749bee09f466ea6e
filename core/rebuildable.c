#include "core/rebuildable.h"

#include "core/cleanup.h"
#include "core/files.h"
#include "core/text.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* Only names that no person gives to results. "build", "dist", "out" and "target" can hold some. */
static const char *const names[] = {
	".ccls-cache",	   ".eslintcache",   ".gradle",		 ".mypy_cache",	 ".nox",
	".parcel-cache",   ".pnpm-store",    ".pytest_cache",	 ".ruff_cache",	 ".sass-cache",
	".stylelintcache", ".tox",	     ".turbo",		 ".venv",	 ".zig-cache",
	"__pycache__",	   "__pypackages__", "bower_components", "node_modules",
};

static const char *const endings[] = { ".egg-info", ".pyc", ".tsbuildinfo" };

/* Files that mark their folder, with the text that they start with. */
static const struct {
	const char *name;
	const char *start;
} marks[] = {
	{ "CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55" },
	{ "pyvenv.cfg", "home = " },
};

static bool starts_with(int folder, const char *name, const char *file, const char *start)
{
	char path[2 * NAME_MAX + sizeof "/"];
	char text[64] = "";

	snprintf(path, sizeof path, "%s/%s", name, file);

	autoclose int fd = open_without_links(folder, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);

	return fd >= 0 && pread(fd, text, sizeof text - 1, 0) > 0 && text_after(text, start);
}

bool is_rebuildable(int folder, const char *name)
{
	for (size_t i = 0; i < COUNT(names); i++)
		if (text_equal(name, names[i]))
			return true;
	for (size_t i = 0; i < COUNT(endings); i++)
		if (text_ends_with(name, endings[i]))
			return true;
	for (size_t i = 0; i < COUNT(marks); i++)
		if (starts_with(folder, name, marks[i].name, marks[i].start))
			return true;
	return false;
}
