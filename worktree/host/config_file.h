/*
 * Reads one file of git's configuration that a task or a stranger may have written. Git is never
 * pointed at the repository that it belongs to, and follows none of its includes.
 */
#pragma once

#include "base/pool.h"
#include "common/caller.h"

#include <stdbool.h>

/* Whose rights the files are read with, and the workspace, in which no git is looked for. */
struct config_reader {
	struct owner owner;
	const char *top;
};

/*
 * Appends its settings as `git config --list -z` has them. Returns false if there is a file that
 * cannot be understood, or is larger than 1 MiB.
 */
bool config_file_read(struct config_reader reader, const char *path, strings *settings);
/*
 * Appends the real paths of the files that `settings`, those of the file `path`, include, and of
 * those that they include in turn. A condition counts as met, as it may be tomorrow.
 */
void config_file_includes(struct config_reader reader, const char *path, strings settings,
			  strings *files);
