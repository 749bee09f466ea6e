/*
 * Enough of .gitignore for a suggestion. git itself is not asked, since a repository's own settings
 * can make it run programs and read files elsewhere.
 */
#pragma once

#include <stdbool.h>

/*
 * Whether the `patterns` of a .gitignore leave out `path`, which starts in that file's folder.
 * `otherwise` is the answer if none of them matches.
 */
bool ignored_by(const char *patterns, const char *path, bool is_folder, bool otherwise);
