#include "policy/plan/siblings.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/lines.h"
#include "common/patterns.h"

#include <limits.h>
#include <sys/stat.h>

#define PACKAGE_FILES "go.mod Cargo.toml package.json pyproject.toml setup.py composer.json"
#define MANIFESTS PACKAGE_FILES " go.work pnpm-workspace.yaml requirements*.txt Pipfile Gemfile"
#define PACKAGE_ARCHIVES "*.tgz *.whl"
#define NOT_ENTERED ".* node_modules vendor target build dist venv test tests testdata fixtures"

enum { FOLDERS_MOST = 500, ENTRIES_MOST = 5000, DEPTH_MOST = 2 };
enum { MANIFEST_MOST_KIB = 256, ALL_MOST_MIB = 8, MANIFESTS_MOST = 1000 };
enum { NAMED_MOST = 100, SIBLINGS_MOST = 30 };

struct folder {
	const char *path;
	int depth;
};

struct search {
	const char *top;
	LIST(struct folder) folders;
	size_t manifests, bytes;
	siblings found;
};

static const char *past_protocol(const char *word)
{
	static const char *const protocols[] = { "file://", "file:", "link:", "portal:" };

	for (size_t i = 0; i < COUNT(protocols); i++)
		if (text_after(word, protocols[i]))
			return text_after(word, protocols[i]);
	return word;
}

strings siblings_named_in(const char *text)
{
	strings paths = { 0 };

	for (struct lines lines = lines_of_text(text); lines_next(&lines);) {
		const char *line = pool_slice(lines.text, lines.length);

		for (const char *at = line; *at && paths.count < NAMED_MOST;) {
			bool is_quoted = at > line && strchr("\"'", at[-1]);
			const char *path = past_protocol(at);
			bool is_path = path[0] == '/' || text_after(path, "../");
			size_t length =
				strcspn(path, is_path && is_quoted ? "\"'[;*" : " \t\"'[;*=,()");

			if (!is_quoted && (at[0] == '#' || text_after(at, "//")))
				break;
			if (is_path && length < PATH_MAX)
				APPEND(paths, pool_slice(path, length));
			at = path + length + (path[length] != '\0');
		}
	}
	return paths;
}

const char *sibling_from(const char *top, const char *path)
{
	if (path_within(path, top))
		return path_below(path, top) + path_beneath(path, top);
	return pool_format("../%s", sibling_from(path_parent(top), path));
}

/* So that a manifest cannot have the user told to share ~/.ssh, or an application's settings. */
static bool is_package(const char *path)
{
	const char *real = path_resolve(path);
	const char *home = path_resolve(caller()->home) ?: caller()->home;

	if (!real || path_within(home, real) || strstr(path_below(real, home) ?: "", "/."))
		return false;
	FOR_EACH (name, text_words(PACKAGE_FILES))
		if (file_exists(AT_FDCWD, path_join(real, *name)))
			return true;
	return name_matches(path_name(real), PACKAGE_ARCHIVES);
}

static void enter(struct search *search, const char *path, int depth)
{
	if (search->folders.count < FOLDERS_MOST + SIBLINGS_MOST * (size_t)(depth > DEPTH_MOST))
		APPEND(search->folders, (struct folder){ path, depth });
}

static void take_path(struct search *search, const char *path, const char *manifest)
{
	FOR_EACH (known, search->found)
		if (path_within(path, known->path))
			return;
	if (search->found.count == SIBLINGS_MOST || path_within(path, search->top) ||
	    path_within(search->top, path) || !is_package(path))
		return;
	APPEND(search->found, (struct sibling){ path, sibling_from(search->top, manifest) });
	enter(search, path, DEPTH_MOST + 1);
}

static void read_manifest(struct search *search, int folder, const char *path)
{
	/* What it counts for, unless it is read whole. */
	size_t size = KIB(MANIFEST_MOST_KIB);

	if (search->manifests++ >= MANIFESTS_MOST || search->bytes >= MIB(ALL_MOST_MIB))
		return;

	/* Merely opening a device can have an effect. */
	autoclose int file =
		S_ISREG(file_mode(folder, path_name(path), AT_SYMLINK_NOFOLLOW))
			? open_without_links(folder, path_name(path), O_RDONLY | O_NONBLOCK, 0)
			: -1;
	const char *text = file < 0 ? NULL : read_rest(file, KIB(MANIFEST_MOST_KIB), &size);

	search->bytes += size;
	FOR_EACH (named, siblings_named_in(text ?: ""))
		take_path(search, path_tidy(*named, path_parent(path)), path);
}

static void look_into(struct search *search, struct folder folder)
{
	autoclose int fd = open_directory(AT_FDCWD, folder.path);
	autoclosedir DIR *listing = fd < 0 ? NULL : open_listing(fd, ".");
	const struct dirent *entry;

	for (size_t seen = 0; listing && seen < ENTRIES_MOST && (entry = next_entry(listing));
	     seen++)
		if (name_matches(entry->d_name, MANIFESTS))
			read_manifest(search, fd, path_join(folder.path, entry->d_name));
		else if (folder.depth < DEPTH_MOST &&
			 (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
			 !name_matches(entry->d_name, NOT_ENTERED))
			enter(search, path_join(folder.path, entry->d_name), folder.depth + 1);
}

static int by_path(const void *left, const void *right)
{
	return strcmp(((const struct sibling *)left)->path, ((const struct sibling *)right)->path);
}

siblings siblings_find(const char *top, const char *start)
{
	struct search search = { top };

	enter(&search, top, 0);
	if (path_beneath(start, top))
		enter(&search, start, DEPTH_MOST);
	/* By index, since the list grows. */
	for (size_t i = 0; i < search.folders.count; i++)
		look_into(&search, search.folders.items[i]);
	SORT(search.found, by_path);
	return search.found;
}
