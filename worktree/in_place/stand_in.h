/*
 * A stand-in is what a task finds in the place of a real git directory: a read-only folder of
 * cordon's own with the parts that git needs for reading, and a configuration made by the allowlist
 * of config.h. Whatever else the real one holds, now or later, is not in it.
 *
 * The directory may be a task's work. So no link is followed, and a stand-in never shows anything
 * that the real directory would not have shown in that place.
 */
#pragma once

#include "worktree/host/config_file.h"

enum part_kind {
	PART_SHARED, /* the real file or folder */
	PART_TEXT,
	PART_LINK,
	PART_FOLDER, /* an empty one */
};

struct stand_in_part {
	enum part_kind kind;
	const char *path;    /* of what it stands for, on the host */
	const char *text;    /* of a file or a link */
	const char *instead; /* a folder of cordon's own to share in its place, or NULL */
	bool is_file;
};

typedef LIST(struct stand_in_part) stand_in_parts;

struct stand_in {
	stand_in_parts parts;
	/* For each real configuration that may hold a credential, a file to take its place. */
	stand_in_parts configs;
	bool logs_credentials; /* FETCH_HEAD or the log of HEAD has a URL with one */
	strings includes;      /* the files that its configurations include or are links to */
};

/*
 * With the git directories of its submodules and worktrees. Refs in reftables, which hold the logs
 * too, are listed by git; without `may_ask_git` there are none.
 */
struct stand_in stand_in_for(struct config_reader reader, const char *git_dir, bool may_ask_git);
