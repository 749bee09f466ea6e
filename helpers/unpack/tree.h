/*
 * The root while layers are put on it. It is this process's "/", so the kernel itself keeps every
 * link inside. Work is done in the current folder, by single names. These set errno.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From now on, all that is in the root counts as from a lower layer. */
void tree_begin_layer(void);
/*
 * Makes a folder the current one. With `make` it makes what is missing, and puts a folder in the
 * place of a file. ENAMETOOLONG past the limits, however links were used to get there.
 */
int tree_enter(const char *path, bool make);
/* Gives the current folder its time back, which the work in it has changed. */
int tree_leave(void);
/* Notes that the present layer has `name`, which no whiteout of that layer then removes. */
int tree_claim(const char *name);
int tree_remove(const char *name);
/* These two remove only what lower layers made: of one name, or of the current folder's. */
int tree_white_out(const char *name);
int tree_make_opaque(void);
/* The bytes that the root takes on the disk, or -1. */
int64_t tree_measure(void);
