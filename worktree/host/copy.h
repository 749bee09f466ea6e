/*
 * Copies files from a tree that a task has written, and may be changing meanwhile. Each step goes
 * from a descriptor and follows no link, and each name is made anew, so nothing is written through.
 */
#pragma once

#include "base/pool.h"
#include "common/caller.h"
#include "common/stack.h"

#include <stdbool.h>
#include <sys/types.h>
#include <time.h>

enum { COPY_DEPTH_MOST = 64 };

enum copy_manner {
	COPY_WARY,  /* for the host to use: no git directory, and no link that leads out */
	COPY_FILES, /* for a task to use: all but .git */
	COPY_WHOLE,
};

/* One thing to copy. It becomes `name` in `folder`, which must not exist. */
struct copy {
	const char *path; /* for messages and for `withheld` */
	int folder;
	const char *name;
	enum copy_manner manner;
	strings withheld;	    /* paths that are left out */
	const struct owner *reader; /* if set, root leaves out what that user could not read */
	int depth;
	struct timespec *newest; /* if set, times are kept, and this is raised to the latest */
};

/* Copies `name` in the folder `from`. */
int copy_item(int from, const char *name, const struct copy *item, struct error *err);
/* The first `size` bytes of a file. Returns -1 and sets errno. */
int copy_data(int from, int to, off_t size);
/* From where each of the two files stands. */
bool have_same_bytes(int left, int right);
/* A new file with its folders, where no task has been. With no text it makes nothing. */
int put_file(const char *folder, const char *name, const char *text, struct error *err);
/*
 * Opens the folder that the relative `path` is in, making what is missing. It follows no link. In
 * the user's own tree a new folder gets the umask's mode, and the owner of the one above it.
 */
int open_parent_beneath(int top, const char *path, bool is_users);
/* Whether git takes a folder with these names for a repository, if it has a HEAD too. */
bool names_make_a_git_directory(strings names);
/* Whether it is HEAD, or another of the names that decide that. */
bool name_hints_at_a_git_directory(const char *name);
/* `path` is relative to the folder `top`, and has no "..". `target` must not exist. */
int copy_out(const struct stack *top, const char *path, const char *target, struct error *err);
bool time_is_before(struct timespec one, struct timespec other);
/* Whether a link stays within a copy; `depth` is 1 for an entry of its top folder. */
bool link_stays_inside(const char *text, int depth);
