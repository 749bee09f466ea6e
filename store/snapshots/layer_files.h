/*
 * The files of a layer (common/stack.h), which a task wrote. A sealed layer has only folders,
 * files, links and the marks that cordon left or made there. Their owner can read them all, since a
 * layer that may be mounted cannot be opened up for a while as a task's own folder can.
 */
#pragma once

#include "base/pool.h"

#include <stdbool.h>
#include <stdint.h>

enum { LAYER_DEPTH_MOST = 200 };

struct layer_copy {
	strings from; /* host folders, topmost first */
	size_t own;   /* the copy has what the first so many add to the rest */
	const char *to;
	bool links;	/* for files that no task can write, a second name does */
	int64_t *bytes; /* grows by the room that it takes; may be NULL */
};

/* With times, modes, the user's attributes and hard links. What `to` has already stays. */
int layer_copy(const struct layer_copy *copy, struct error *err);
/*
 * Makes a folder that no task has any more fit to be a layer, where it is. Only one that `is_upper`
 * keeps its whiteouts and opaque folders: in any other, a task made those itself.
 */
int layer_seal(const char *path, bool is_upper, int64_t *bytes, struct error *err);
/* For an upper folder: puts back what init was moving when it was killed (seccomp/move_up.h). */
void layer_undo_moves(const char *path);
