/*
 * The settings files of package managers, read only as far as it takes to find their registries.
 * The readers are pure and cannot fail: what they do not understand, they pass over.
 */
#pragma once

#include "base/pool.h"

#include <stdbool.h>

struct tool_setting {
	const char *key; /* as format_key() spells it; "" for one that adds to the others */
	strings words;	 /* the value */
	int rank;	 /* of two with one key the higher counts, and among equals the later */
};

typedef LIST(struct tool_setting) tool_settings;
typedef tool_settings format_reader(const char *text);

/* KEY=VALUE lines, as npm and go have them. */
format_reader format_pairs;
format_reader format_pip;
format_reader format_toml;
format_reader format_maven;
format_reader format_apt_list;
format_reader format_apt_stanzas;
format_reader format_apt_mirrors;
/*
 * For lock files and other formats that are not worth a reader: one URL for each host that stands
 * behind one of the `marks` on a line, up to a hundred.
 */
tool_settings format_urls(const char *text, strings marks);

/*
 * Whether the `patterns` of a .gitignore leave out `path`, which starts in that file's folder;
 * `otherwise` if none of them matches. It is enough for a suggestion. git itself is not asked,
 * since a repository's own settings can make it run programs and read files elsewhere.
 */
bool ignored_by(const char *patterns, const char *path, bool is_folder, bool otherwise);

/* In lower case, with "-" for "_" and ".", so that a file's key equals its variable's. */
const char *format_key(const char *text, size_t length);
/* Split at white space, with no quotes around them, up to a comment. */
strings format_words(const char *text);
