/*
 * Relays input from a pipe or a stream socket, where nothing can be put back, and takes from it
 * only what the task has read.
 *
 * The task's pipe gets a copy of what waits at the source, and is sized so that the copy fills it:
 * poll() then tells when the task has read some. Whatever is left of the copy is taken out again,
 * the difference is consumed at the source, and the next copy starts from there.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum { LOOKAHEAD_MOST = 64 << 10 };

struct lookahead {
	bool on;
	bool is_socket;
	int source;
	int scratch[2]; /* tee(2) and splice(2) can only write to a pipe */
	size_t most;	/* what that pipe holds */
	size_t window;	/* the size of the next copy */
	size_t offered; /* the size of the one in the task's pipe */
};

/* Leaves it off for any other kind of source. */
int lookahead_open(struct lookahead *ahead, int source);
void lookahead_close(struct lookahead *ahead);
/* Copies input to `buffer` and the task's empty pipe. Returns as read() does. */
ssize_t lookahead_offer(struct lookahead *ahead, int write_end, char buffer[LOOKAHEAD_MOST]);
/*
 * Empties the task's pipe, consumes as much as the task has read, and returns that size. If another
 * reader of the source was faster, the bytes consumed are new to the task: they are then in
 * `buffer`, to be passed on, and `on` is false.
 */
size_t lookahead_settle(struct lookahead *ahead, int read_end, char buffer[LOOKAHEAD_MOST]);
