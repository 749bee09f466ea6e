/*
 * Copies the user's files into a tree that a task has written, and may be changing meanwhile. Each
 * step goes from a descriptor, follows no link and enters no other mount. A file is written under a
 * new name and then renamed, so nothing is written through a link or a hard link of the task's.
 */
#pragma once

#include "base/user.h"
#include "common/stack.h"

struct copy_in {
	const char *inner; /* the path of the top, as the task has it */
	strings withheld;  /* host paths, which are left out */
	strings barred;	   /* paths inside, at which nothing is put */
};

/* Whether the relative `path` is a folder there. */
bool copy_in_has_folder(const struct stack *top, const char *path);
/*
 * `top` is the task's own mount if it is running, and otherwise its folder, on any layers.
 * `source` is a host path, and `path` is relative to the top, or "". Files are replaced, folders
 * are merged, links stay links, and .git is left out. What is new gets the owner of the top.
 */
int copy_in(const struct copy_in *copy, const struct stack *top, const char *source,
	    const char *path, struct error *err);
