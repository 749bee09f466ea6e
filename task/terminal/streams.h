/*
 * A task's standard streams are pipes or a terminal of its own, which the supervisor relays. The
 * caller's would not do: through /proc/self/fd a task could open a host file or terminal anew, and
 * for writing.
 */
#pragma once

#include "common/caller.h"
#include "task/terminal/last_output.h"
#include "task/terminal/lookahead.h"
#include "task/terminal/output.h"
#include "task/terminal/screen.h"

#include <poll.h>
#include <stdint.h>

struct stream {
	int from;
	int to;
	struct screen *screen; /* if `to` is a terminal of the caller's */
	bool is_piped;	       /* `to` leads to another program */
	size_t step;	       /* the most that one write takes without blocking */
	size_t start;
	size_t end;
};

/* The standard three, and the output of the task's terminal. */
enum { STREAM_TERMINAL = 3, STREAM_COUNT, STREAM_BUFFER = LOOKAHEAD_MOST };

struct streams {
	struct stream of[STREAM_COUNT];
	struct output_log *log;	 /* if set before they are opened, all output goes there */
	struct output_log *copy; /* or else it can go there too */
	bool unshown[3];	 /* output that does not go to the caller */
	bool outlives_caller;	 /* the task gets no SIGPIPE */
	int inner[3];		 /* the task's ends */
	size_t taken;		 /* from the caller's standard input */
	uint64_t moved;		 /* in all, either way */
	size_t shown;		 /* how much of that streams_new_input() has told of */
	struct lookahead ahead;
	bool input_paused;
	bool terminal_is_gone; /* the caller's can no longer be written to */
	int output_error;      /* errno, if some of the task's output could not be written */
	/* Last, so that none of their pages is touched before it is needed. */
	struct last_output
		last[STREAM_COUNT]; /* apart, as much output must not displace an error */
	char buffers[STREAM_COUNT][STREAM_BUFFER];
};

/* Output and errors share one pipe when the caller's are one file, so that their order holds. */
int streams_open(struct streams *streams, struct owner task, struct error *err);
/* Lets go of the task's ends, once init has them. */
void streams_hand_over(struct streams *streams);
/* Input goes to this pty from now on, and what comes from it goes to `screen`. */
int streams_attach_terminal(struct streams *streams, int master, int screen);
/* Passes on what waits in the pty, within reason. */
void streams_flush_terminal(struct streams *streams);
/* The input that has been read since the last call, if one turn has passed. */
const char *streams_new_input(struct streams *streams, size_t *size);
void streams_watch(const struct streams *streams, struct pollfd watched[STREAM_COUNT]);
void streams_move(struct streams *streams, const struct pollfd watched[STREAM_COUNT]);
/* Stops reading. What the task left unread in a file, pipe or socket stays for the next reader. */
void streams_end_input(struct streams *streams);
/* The caller is gone: the input ends, and the output goes to its `copy` alone. */
void streams_leave_caller(struct streams *streams);
bool streams_have_output(const struct streams *streams);
/* Whether output has been read that the caller has yet to take. */
bool streams_are_backed_up(const struct streams *streams);
