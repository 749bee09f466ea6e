/*
 * A folder on the layers of a snapshot, as overlayfs would show it, but with nothing mounted.
 *
 * The topmost layer that has a name decides what it is. A whiteout, which is the character device
 * 0:0, says that the name is gone. Folders of one name are merged, down to one that is marked
 * opaque. A plain folder is a stack of one. All layers are hostile, and no link is ever followed.
 *
 * These return -1 and set errno. Paths are relative, and have no "..".
 */
#pragma once

#include "base/pool.h"

#include <stdbool.h>
#include <sys/stat.h>

/* Beneath a task's own folder. An image's root can come below those. */
enum { LOWER_LAYERS_MOST = 8, STACK_MOST = LOWER_LAYERS_MOST + 2 };

#define OVERLAY_MARKS "user.overlay."
#define OPAQUE_MARK OVERLAY_MARKS "opaque"

struct stack {
	int folders[STACK_MOST]; /* topmost first; -1 for a layer that adds nothing here */
	size_t count;
};

#define autoclosestack __attribute__((cleanup(stack_close)))

/* A folder that is missing adds nothing. */
int stack_open(strings folders, struct stack *stack);
void stack_close(struct stack *stack);
/* Its layers from `first` down. That only borrows their descriptors. */
struct stack stack_from(const struct stack *stack, size_t first);

/* Returns the number of the layer that has `name`, with lstat's answer. */
int stack_find(const struct stack *stack, const char *name, struct stat *about);
/* Into the folder `path`. It fails with ELOOP for a link. */
int stack_enter(const struct stack *stack, const char *path, struct stack *inner);
/* The names in its top `count` layers, those of whiteouts too; sorted. */
int stack_list(const struct stack *stack, size_t count, strings *names);
/* open_without_links() */
int stack_open_file(const struct stack *stack, const char *path, int flags);

bool is_whiteout(const struct stat *about);
/* For a folder, which may be open by O_PATH. One that cannot be read counts as opaque. */
bool is_opaque(int folder);
int make_whiteout(int folder, const char *name);
int make_opaque(int folder, const char *name);

/* The rest change the top layer, of an overlay that is not mounted. */

/* Enters the folder that `path` is in. It makes that in the top layer, and those above it. */
int stack_make_parent(const struct stack *stack, const char *path, struct stack *parent);
/* After `name` was removed or made anew in the top layer: hides what the others have there. */
int stack_mask(const struct stack *stack, const char *name);
int stack_remove(const struct stack *stack, const char *path);
