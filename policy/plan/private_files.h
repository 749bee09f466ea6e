/*
 * What is private in a toolchain's folder: a file whose name says that it can hold a token, and one
 * that is no program and that only its owner may read.
 *
 * An installation has a few files of settings beside its programs, and up to hundreds of thousands
 * in its packages (lib, share and so on). The former are all looked at. The latter are installed
 * code, and of them only the nearest are.
 */
#pragma once

#include "base/pool.h"

struct private_file {
	const char *path;
	const char *stand_in; /* what the task reads instead; NULL for a folder */
};

typedef LIST(struct private_file) private_files;

enum { PRIVATE_FILES_MOST = 500, SETTINGS_ENTRIES_MOST = 20000, PACKAGE_ENTRIES_MOST = 200 };

/* `folder` has its links resolved. Stops with one more than PRIVATE_FILES_MOST. */
private_files private_files_in(const char *folder);
/* The sorted names of a folder's programs, and of its links, which show nothing by themselves. */
strings programs_in(const char *folder);
