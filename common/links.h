/*
 * The one walker of symlinks. It goes through a path name by name as the kernel does, so that its
 * caller can judge each directory and link on the way. A missing name counts as a directory.
 *
 *	struct walk walk = { .folder = "/", .rest = path };
 *
 *	while (walk_next(&walk))
 *		if (walk_read_link(&walk))
 *			judge(walk.step);
 */
#pragma once

#include "base/pool.h"

#include <stdbool.h>

enum { LINKS_MOST = 40 }; /* as in the kernel */

struct walk {
	const char *root;   /* a real path that stands for "/" and is never left; or NULL */
	const char *folder; /* how far it has come, with no link in it; at the end, the result */
	const char *rest;   /* what is left of the path, behind the step */
	const char *step;   /* the present name, joined to `folder` */
	const char *target; /* the text of the step, once that has been read as a link */
	int links;
	bool has_looped; /* it ended early, past LINKS_MOST */
};

/* Moves on to the next name, by way of `target` if there is one. Returns false at the end. */
bool walk_next(struct walk *walk);
/* Sets and returns `target`, or NULL with errno. A step that is not read counts as no link. */
const char *walk_read_link(struct walk *walk);

/*
 * A link on the way to `path` (absolute, but not tidied) that a task could have made to widen what
 * the next one is given, or NULL. Harmless are links that stay within their own folder, and those
 * in the system's folders, in `home` itself and above it.
 */
const char *path_stray_link(const char *path, const char *home);
/* The same, even if it stays within its folder. */
const char *path_loose_link(const char *path, const char *home);
/* Either, and the links within `trusted` are harmless too. */
const char *path_untrusted_link(const char *path, const char *home, bool stray, strings trusted);
/* After EACCES: whether the folder in the way is another user's, which no task could have shut. */
bool path_barred_by_another(const char *path);
