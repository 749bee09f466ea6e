/*
 * Reads one file of git's configuration that a task or anybody else may have written. Git is never
 * pointed at the repository that it belongs to, and follows none of its includes.
 */
#pragma once

#include "worktree/host/answers.h"

/* Whose rights the files are read with, and the workspace, in which no git is looked for. */
struct config_reader {
	struct owner owner;
	const char *top;
};

/* What ~ is to that user's git. */
const char *config_home(struct owner owner);
/* A path as its settings spell it: from ~, absolute, or from `folder`. It is not tidied. */
const char *config_path(struct owner owner, const char *folder, const char *value);
/* Each file that it may read outside a repository, present or not, but for includes. */
strings config_files_of_user(struct owner owner);

/*
 * Appends its settings as `git config --list -z` has them, as far as config_reduce() keeps them.
 * Returns false if there is a file that git cannot understand, or that is larger than 1 MiB.
 */
bool config_file_read(struct config_reader reader, const char *path, strings *settings);
bool config_text_read(struct config_reader reader, const char *text, size_t size,
		      strings *settings);
/* The same with every setting. */
bool config_text_list(struct config_reader reader, const char *text, size_t size,
		      strings *settings);
/* The file that `setting`, of the file `path`, includes under any condition; or NULL. */
const char *config_included_by(struct config_reader reader, const char *path, const char *setting);
/* Watches `files` and all that they may include. Returns whether they include any. */
bool config_files_watch(struct query *query, struct config_reader reader, strings files);
/*
 * Appends the real paths of the files that the file `path` includes, and of those that they include
 * in turn. A condition counts as met, as it may be tomorrow. Where git cannot tell, it errs towards
 * too many.
 */
void config_file_includes(struct config_reader reader, const char *path, strings *files);
