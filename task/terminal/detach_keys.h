/*
 * Finds Ctrl-P Ctrl-Q among what the user types. A program that has asked for kitty's keyboard
 * protocol or xterm's modifyOtherKeys, as agents and vim do, has the terminal send them as escape
 * sequences, with reports of released keys in between.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { DETACH_HELD_MOST = 128 };

/* Zeroed to begin with. */
struct detach_keys {
	bool were_typed;
	size_t held; /* from Ctrl-P on, until the next key tells what that meant */
	char holding[DETACH_HELD_MOST];
};

/* Writes what the task is to get, at most `size` + DETACH_HELD_MOST bytes, and returns how many. */
size_t detach_keys_sift(struct detach_keys *keys, const char *typed, size_t size, char *passed);
