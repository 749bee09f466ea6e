/*
 * Puts a folder P/D of an overlay wholly into the upper layer. Its entries go one by one to
 * P/MOVE_PREFIX<random>/D, which copies them up, and that folder then takes the place of P/D. After
 * a failure they go back. So if init is killed, each file is in one of the two trees, or, as two
 * links to one file, in both. Both trees can have a folder of the same name, and one that was
 * read-only can be left writable.
 *
 * It works by descriptors and follows no link, so a process that has confined itself cannot have
 * init carry a file out of the folder, or into it.
 */
#pragma once

#include <stdbool.h>

#define MOVE_PREFIX ".cordon-move."
/* As the sixth argument of renameat2, which has five: the filter does not hand this one over. */
#define OWN_RENAME 0x636f72646f6e2121UL

struct mover {
	int supervisor; /* init's channel; when that closes, a move is given up */
	/* For root's task. The filter would refuse init a setgid mode, or have it wait for itself.
	 */
	bool has_plain_modes;
};

/* It takes from the pool. */
void move_up(const struct mover *mover, int parent, const char *name);
