/* What cordon knows of version managers and of toolchains' layouts, as tables. */
#pragma once

#include "base/pool.h"

#include <stdbool.h>

/* Patterns are paths in which any name may have wildcards. Every list ends with NULL. */

struct manager {
	const char *variable; /* moves the root; may be NULL */
	const char *root;     /* below the home */
	/* It is in use if its variable is set, or if PATH has its root or one of these two. */
	const char *folder; /* below the home */
	const char *program;
	const char *needs[10];	      /* patterns below the root; none means all of it */
	const char *version_files[5]; /* that it looks for in the folders above the workspace */
	const char *setting;	      /* NAME=VALUE, for the task */
};

/* A folder with a bin/ that is known to be an installation, and what else its programs load. */
struct prefix_kind {
	const char *markers[14]; /* any of these paths tells this kind */
	const char *needs[14];	 /* besides `prefix_parts` */
};

/* The last row of each has no root, or no marker. */
extern const struct manager managers[];
extern const struct prefix_kind prefix_kinds[];

/* Of a prefix of a known kind, these come back. Of any other, only the programs in them do. */
extern const char *const prefix_parts[];
/* Where languages and compilers keep their packages, in a prefix of whatever kind. */
extern const char *const prefix_packages[];

/* The caller's variables that a task gets. These name a prefix, which comes back with them. */
extern const char *const prefix_variables[];
/* These name a path, and count if the task can see it. */
extern const char *const path_variables[];
/* These choose a version. They are for environment_inherit(). */
extern const char version_variables[];

/* Where a test tool keeps the browsers that it has downloaded. */
struct browsers {
	const char *variable; /* moves the root */
	const char *root;     /* below ~/.cache; NULL in the last row */
	bool follows_xdg;
	const char *needs[6]; /* patterns below the root */
};

extern const struct browsers browser_folders[];
/* Variables that name a browser, and count if the task can see it. */
extern const char *const browser_programs[];
/* For environment_inherit(). */
extern const char browser_switches[];

/* Where installers keep things, and no task has worked: the managers' roots and ~/.local. */
strings managers_folders(const char *home);
/* Whether it is in a checkout that is none of those, nor the home, and so may be a task's work. */
bool is_in_a_project(const char *path, const char *home);
