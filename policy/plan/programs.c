#include "policy/plan/programs.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"

#include <elf.h>
#include <fnmatch.h>

static bool is_library(const char *name)
{
	static const char *const patterns[] = { "*.so", "*.so.[0-9]*", "lib*.a", "*.jar" };

	for (size_t i = 0; i < COUNT(patterns); i++)
		if (fnmatch(patterns[i], name, FNM_PERIOD) == 0)
			return true;
	return false;
}

bool is_program(int folder, const char *name, const struct stat *about)
{
	char start[SELFMAG + 1] = "";

	if (!S_ISREG(about->st_mode))
		return false;
	if (is_library(name))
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
