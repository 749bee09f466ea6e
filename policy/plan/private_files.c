/*
 * What is private in a toolchain's folder: a file whose name says that it can hold a token, and one
 * that is no program and that only its owner may read.
 *
 * An installation has a few files of settings beside its programs, and up to hundreds of thousands
 * in its packages (lib, share and so on). The former are all looked at. The latter are installed
 * code, and of them only the nearest are.
 */
#include "policy/plan/parts.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/patterns.h"

#include <elf.h>
#include <sys/stat.h>

#define NOT_ONLY_THE_OWNER (S_IRGRP | S_IROTH)
/* Deep in a package, and so looked for by name in every lib. */
#define NPMS_OWN_SETTINGS "node_modules/npm/npmrc"

enum { PROGRAMS_MOST = 20000 };

static const struct token_file {
	const char *ending;
	const char *stand_in;
	const char *signs; /* if set, a file with none of these words is left as it is */
} token_files[] = {
	{ "/.condarc", "" },
	{ "/.env", "" },
	{ "/.env.local", "" },
	{ "/.envrc", "" },
	{ "/.git/config", "", "@ extraheader extraHeader" },
	{ "/.netrc", "" },
	{ "/.npmrc", "" },
	{ "/.rbenv-vars", "" },
	{ "/conda-meta/history", "", "://" },
	{ "/conda-meta/state", "{}\n" },
	{ "/conf/settings.xml", "<settings/>\n" },
	{ "/etc/gemrc", "", "://" },
	{ "/gradle.properties", "" },
	{ "/npmrc", "" },
	{ "/pip.conf", "" },
	{ "/pipx_metadata.json", "{}\n", "://" },
	{ "/uv-receipt.toml", "", "://" },
	{ "/vars", "" },
};

/* An environment's variables, and the addresses that packages came from. */
static const char token_folders[] = "activate.d deactivate.d env_vars.d init.d pkgs";
/* In a prefix, which is a folder with a bin, all but these and the dot folders are packages. */
static const char settings_folders[] = "bin conda-meta conf config envs etc";
/* Elsewhere only these are. */
static const char package_folders[] =
	"Cellar Homebrew api cache go include jmods lib lib64 libexec "
	"node_modules pkg share site-packages src store test vendor";

/* A manager needs these, and rewrites them under whatever umask its user has. */
static const char needed_files[] = "default pyvenv.cfg settings.toml version";

struct folder {
	const char *path;
	bool is_package;
	bool is_closed;	      /* to all but its owner, or within one that is */
	bool has_plain_modes; /* it was not installed under a umask that makes every file private */
};

struct search {
	LIST(struct folder) queues[2]; /* of settings, and of packages */
	private_files found;
};

/* An executable or a script with a #! line, or by its name a library. `about` is its lstat. */
static bool is_program(int folder, const char *name, const struct stat *about)
{
	char start[SELFMAG + 1] = "";

	if (!S_ISREG(about->st_mode))
		return false;
	if (name[0] != '.' && name_matches(name, "*.so *.so.[0-9]* lib*.a *.jar"))
		return true;

	/* The mode alone says little: on some file systems every file has that bit. */
	autoclose int file = about->st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)
				     ? open_without_links(folder, name, O_RDONLY | O_NONBLOCK, 0)
				     : -1;

	return file >= 0 && read(file, start, SELFMAG) > 0 &&
	       (text_after(start, "#!") || text_equal(start, ELFMAG));
}

strings programs_in(const char *folder)
{
	autoclosedir DIR *listing = open_listing(AT_FDCWD, folder);
	const struct dirent *entry;
	strings names = { 0 };
	struct stat about;

	for (size_t seen = 0; listing && seen < PROGRAMS_MOST && (entry = next_entry(listing));
	     seen++) {
		/* A folder may be a stalled mount, which is not to be asked anything. */
		if (entry->d_type != DT_DIR &&
		    fstatat(dirfd(listing), entry->d_name, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
		    (S_ISLNK(about.st_mode) || is_program(dirfd(listing), entry->d_name, &about)))
			APPEND(names, pool_copy(entry->d_name));
	}
	strings_sort_unique(&names);
	return names;
}

static const struct token_file *token_file_at(const char *path)
{
	for (size_t i = 0; i < COUNT(token_files); i++)
		if (text_ends_with(path, token_files[i].ending))
			return &token_files[i];
	return NULL;
}

static bool has_sign(const char *path, const char *signs)
{
	const char *text = signs ? read_file(AT_FDCWD, path, MIB(1), NULL) : NULL;

	FOR_EACH (word, text_words(text ? signs : ""))
		if (text && strstr(text, *word))
			return true;
	return !text;
}

static void judge_file(struct search *search, struct folder folder, int fd, const char *name)
{
	struct stat about;

	if (fstatat(fd, name, &about, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(about.st_mode) ||
	    about.st_size == 0)
		return;

	const char *path = path_join(folder.path, name);
	const struct token_file *known = token_file_at(path);
	bool is_private = folder.has_plain_modes && !name_matches(name, needed_files) &&
			  (folder.is_closed || !(about.st_mode & NOT_ONLY_THE_OWNER));

	if ((is_private || (known && has_sign(path, known->signs))) &&
	    !is_program(fd, name, &about))
		APPEND(search->found, (struct private_file){ path, known ? known->stand_in : "" });
}

static void judge_folder(struct search *search, struct folder parent, bool is_in_prefix,
			 const char *name)
{
	struct folder folder = parent;

	folder.path = path_join(parent.path, name);
	folder.is_package |= is_in_prefix ? name[0] != '.' && !name_matches(name, settings_folders)
					  : name_matches(name, package_folders);
	if (!parent.is_package && name_matches(name, token_folders))
		APPEND(search->found, (struct private_file){ folder.path, NULL });
	else if (!text_ends_with(parent.path, "/.git"))
		APPEND(search->queues[folder.is_package], folder);
}

static bool is_folder(DIR *listing, const struct dirent *entry)
{
	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_DIR;
	return S_ISDIR(file_mode(dirfd(listing), entry->d_name, AT_SYMLINK_NOFOLLOW));
}

static void look_into(struct search *search, struct folder folder, bool is_top, size_t *budget)
{
	autoclosedir DIR *listing = open_listing(AT_FDCWD, folder.path);
	const struct dirent *entry;
	struct stat bin;

	if (!listing)
		return;

	bool has_bin = fstatat(dirfd(listing), "bin", &bin, 0) == 0 && S_ISDIR(bin.st_mode);
	struct stat own = { 0 };

	fstat(dirfd(listing), &own);
	/* An installer may have made a prefix by mkdtemp(). */
	folder.is_closed =
		!has_bin && !is_top && (folder.is_closed || !(own.st_mode & NOT_ONLY_THE_OWNER));
	folder.has_plain_modes &= !has_bin || (bin.st_mode & NOT_ONLY_THE_OWNER);
	for (; *budget && (entry = next_entry(listing)); --*budget) {
		/* A manager's own folder may have a bin, and its installations beside that. */
		if (is_folder(listing, entry))
			judge_folder(search, folder, has_bin && !is_top, entry->d_name);
		else if (entry->d_type != DT_LNK)
			judge_file(search, folder, dirfd(listing), entry->d_name);
	}
}

static bool is_open(int folder, const char *name)
{
	mode_t mode = file_mode(folder, name, AT_SYMLINK_NOFOLLOW);

	return !S_ISLNK(mode) && (mode & NOT_ONLY_THE_OWNER);
}

static bool has_plain_modes(const char *top)
{
	autoclosedir DIR *listing = open_listing(AT_FDCWD, top);
	const struct dirent *entry;
	bool has_open_entry = is_open(AT_FDCWD, top);

	for (int seen = 0; !has_open_entry && listing && seen < PACKAGE_ENTRIES_MOST &&
			   (entry = next_entry(listing));
	     seen++)
		has_open_entry = is_open(dirfd(listing), entry->d_name);
	return has_open_entry;
}

static void look_for_npms_settings(struct search *search, struct folder folder)
{
	const char *lib = text_ends_with(folder.path, "/node_modules") ? path_parent(folder.path)
								       : folder.path;
	const char *path = path_join(lib, NPMS_OWN_SETTINGS);

	if (!text_ends_with(lib, "/lib"))
		return;
	folder.path = path_parent(path);

	autoclose int fd = open_without_links(AT_FDCWD, folder.path, O_PATH, 0);

	judge_file(search, folder, fd, path_name(path));
}

private_files private_files_in(const char *folder, bool is_download)
{
	bool is_package =
		is_download || name_matches(path_name(folder), package_folders) ||
		name_matches(path_name(path_parent(folder)), "include lib lib64 libexec share");

	size_t budgets[] = { SETTINGS_ENTRIES_MOST,
			     is_download ? DOWNLOAD_ENTRIES_MOST : PACKAGE_ENTRIES_MOST };
	struct search search = { 0 };

	APPEND(search.queues[is_package],
	       (struct folder){ .path = folder,
				.is_package = is_package,
				.has_plain_modes = has_plain_modes(folder) });
	/* Breadth first, and by index, since the queues grow. */
	for (size_t kind = 0; kind < COUNT(budgets); kind++) {
		for (size_t i = 0;
		     i < search.queues[kind].count && search.found.count <= PRIVATE_FILES_MOST;
		     i++) {
			struct folder next = search.queues[kind].items[i];

			look_for_npms_settings(&search, next);
			if (budgets[kind])
				look_into(&search, next, next.path == folder, &budgets[kind]);
		}
	}
	return search.found;
}
