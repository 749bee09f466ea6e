#include "worktree/in_place/inert.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/host/repository.h"
#include "worktree/lists.h"

#include <sys/stat.h>

enum { DEPTH_MOST = 32 };
/* Of an index, as gitformat-index(5) has it. */
enum {
	HEADER = 12,
	MODE_AT = 24,
	HASH_AT = 40,
	EXTENDED = 0x4000,
	LENGTH_BITS = 0xfff,
	GITLINK = 0160000
};

static const char *const inert_keys[] = {
	"core.repositoryformatversion",
	"core.filemode",
	"core.bare",
	"core.logallrefupdates",
	"core.symlinks",
	"core.ignorecase",
	"core.precomposeunicode",
	"core.autocrlf",
	"core.sparsecheckout*",
	"extensions.objectformat",
	"extensions.refstorage",
	"advice.*",
	"gc.auto",
	"user.name",
	"user.email",
	"branch.*.merge",
	"branch.*.vscode-merge-base",
	"remote.*.fetch",
	"remote.*.tagopt",
	"remote.*.mirror",
	"uploadpack.allowanysha1inwant",
	"submodule.active",
	"submodule.*.active",
	"lfs.repositoryformatversion",
	NULL,
};

/* Git takes each of these for an address, if it is no remote's name. */
static const char *const address_keys[] = { "remote.*.url", "remote.*.pushurl", "submodule.*.url",
					    "branch.*.remote", NULL };

bool setting_is_inert(const char *setting)
{
	const char *key = setting_key(setting);
	const char *value = text_after(setting + strlen(key), "\n");

	/* HELPER::ADDRESS names a program. */
	if (matches_any(address_keys, key, 0))
		return value && !strstr(value, "::");
	return matches_any(inert_keys, key, 0);
}

static size_t number_at(const char *bytes, size_t size)
{
	size_t number = 0;

	for (size_t i = 0; i < size; i++)
		number = number << 8 | (unsigned char)bytes[i];
	return number;
}

/* Whether the search for repositories comes to that relative path. */
static bool is_searched(const char *path)
{
	return text_equal(path_tidy(path, "/") + 1, path) && !strcasestr(path, "node_modules") &&
	       !strcasestr(path, "site-packages") &&
	       !strcasestr(pool_format("/%s/", path), "/.git/");
}

/* Returns its size, or 0 unless it is well formed and inert. */
static size_t check_entry(const char *entry, size_t left, size_t hash_size)
{
	size_t name_at = HASH_AT + hash_size + 2;
	size_t flags = left < name_at ? 0 : number_at(entry + name_at - 2, 2);
	size_t length = flags & LENGTH_BITS;

	name_at += flags & EXTENDED ? 2 : 0;

	size_t size = (name_at + length + 8) / 8 * 8;

	if (!length || size > left || strnlen(entry + name_at, length + 1) != length)
		return 0;
	return (number_at(entry + MODE_AT, 4) & S_IFMT) != GITLINK || is_searched(entry + name_at)
		       ? size
		       : 0;
}

bool index_is_inert(const char *bytes, size_t size, size_t hash_size)
{
	size_t at = HEADER;

	if (size < HEADER + hash_size || memcmp(bytes, "DIRC\0\0\0", 7) != 0 ||
	    (bytes[7] != 2 && bytes[7] != 3))
		return false;
	size -= hash_size;
	for (size_t count = number_at(bytes + 8, 4); count; count--) {
		size_t taken = check_entry(bytes + at, size - at, hash_size);

		if (!taken)
			return false;
		at += taken;
	}
	/* Other extensions could lead git to entries elsewhere. */
	while (size - at >= 8 && number_at(bytes + at + 4, 4) <= size - at - 8 &&
	       (memcmp(bytes + at, "TREE", 4) == 0 || memcmp(bytes + at, "REUC", 4) == 0))
		at += 8 + number_at(bytes + at + 4, 4);
	return at == size;
}

struct inspection {
	struct config_reader reader;
	const char *top; /* the folder around the outermost git directory */
};

/* Follows each "../" at the start of `way`, and returns the rest. */
static const char *climb(const char *way, const char **folder)
{
	for (; text_after(way, "../"); way += strlen("../"))
		*folder = path_parent(*folder);
	return way;
}

/* A submodule's names its folder, which must not be one of the user's. */
static bool names_own_folder(const struct inspection *inspection, const char *git_dir,
			     const char *setting)
{
	const char *value = text_after(setting, "core.worktree\n");
	const char *folder = git_dir;
	const char *rest = value ? climb(value, &folder) : NULL;

	if (!rest || !is_searched(rest))
		return false;
	folder = path_tidy(rest, folder);
	return path_beneath(folder, inspection->top) &&
	       is_searched(path_below(folder, inspection->top) + 1) &&
	       text_equal(path_resolve_start(folder), folder);
}

/* "" if it is missing, and NULL if it is no regular file of at most that size. */
static const char *read_part(int folder, const char *name, size_t most, size_t *size)
{
	autoclose int file = open_without_links(folder, name, O_RDONLY | O_NONBLOCK, 0);

	*size = 0;
	if (file < 0)
		return errno == ENOENT ? "" : NULL;
	return S_ISREG(file_mode(file, "", AT_EMPTY_PATH)) ? read_rest(file, most, size) : NULL;
}

static bool has_inert_index(int folder, strings settings)
{
	POOL_SCOPE;
	size_t size;
	const char *index = read_part(folder, "index", MIB(128), &size);
	size_t hash_size = text_equal(settings_object_format(settings), "sha256") ? 32 : 20;

	return index && (!size || index_is_inert(index, size, hash_size));
}

static bool has_inert_files(const struct inspection *inspection, int folder, const char *path)
{
	strings settings = { 0 };
	size_t size;
	const char *text = read_part(folder, "config", KIB(64), &size);

	if (!text || !config_text_list(inspection->reader, text, size, &settings))
		return false;
	FOR_EACH (setting, settings)
		if (!setting_is_inert(*setting) && !names_own_folder(inspection, path, *setting))
			return false;
	return has_inert_index(folder, settings);
}

static bool has_only(int folder, const char *name, const char *ending)
{
	strings names = { 0 };

	if (list_folder(folder, name, &names) < 0)
		return errno == ENOENT;
	FOR_EACH (entry, names)
		if (!ending || !text_ends_with(*entry, ending))
			return false;
	return true;
}

static bool is_inert_git_dir(const struct inspection *inspection, int folder, const char *path)
{
	/* They bring in other settings or remotes, or hold commands for git to go on with. */
	static const char *const live_parts[] = { "commondir",	  "config.worktree", "rebase-merge",
						  "rebase-apply", "sequencer",	     "branches",
						  "remotes" };

	for (size_t i = 0; i < COUNT(live_parts); i++)
		if (!has_only(folder, live_parts[i], NULL))
			return false;
	return has_only(folder, "hooks", ".sample") && has_inert_files(inspection, folder, path);
}

/* All of it, as a .git file can name any folder in it. */
static bool is_inert_tree(const struct inspection *inspection, int parent, const char *name,
			  const char *path, int depth)
{
	autoclosedir DIR *listing = open_listing(parent, name);

	if (!listing || depth > DEPTH_MOST)
		return false;

	int folder = dirfd(listing);
	bool is_git_dir = !depth || file_exists(folder, "commondir") ||
			  (file_exists(folder, "HEAD") && file_exists(folder, "objects"));

	if (is_git_dir && !is_inert_git_dir(inspection, folder, path))
		return false;
	FOR_EACH_ENTRY (entry, listing) {
		mode_t mode = entry->d_type == DT_REG
				      ? S_IFREG
				      : file_mode(folder, entry->d_name, AT_SYMLINK_NOFOLLOW);

		if (strcasecmp(entry->d_name, ".git") == 0 ||
		    !(S_ISREG(mode) ||
		      (S_ISDIR(mode) && is_inert_tree(inspection, folder, entry->d_name,
						      path_join(path, entry->d_name), depth + 1))))
			return false;
	}
	return true;
}

/*
 * A submodule's leads into the .git of a folder above, which each search comes to first. Only such
 * a path is taken, in its shortest spelling, so that no link is on the way.
 */
static const char *git_dir_above(const char *file)
{
	char *text = read_file(AT_FDCWD, file, KIB(8), NULL);
	const char *way = text ? text_after(text, "gitdir: ") : NULL;
	const char *folder = path_parent(file);

	way = way ? climb(way, &folder) : NULL;
	return way && text_after(way, ".git/modules/") && !strstr(way, "..")
		       ? path_join(folder, ".git")
		       : NULL;
}

bool repository_is_inert(struct config_reader reader, const char *git)
{
	bool is_file = S_ISREG(file_mode(AT_FDCWD, git, AT_SYMLINK_NOFOLLOW));
	const char *git_dir = is_file ? git_dir_above(git) : git;

	/* Not the workspace's own, in which the user's submodules are. */
	if (!git_dir || (is_file && !path_beneath(path_parent(git_dir), reader.top)))
		return false;

	const struct inspection inspection = { reader, text_ends_with(git_dir, "/.git")
							       ? path_parent(git_dir)
							       : git_dir };
	autoclose int parent = open_directory(AT_FDCWD, path_parent(git_dir));

	return parent >= 0 && is_inert_tree(&inspection, parent, path_name(git_dir), git_dir, 0);
}
