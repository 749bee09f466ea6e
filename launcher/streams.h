/*
 * A task's standard streams are pipes of its own, which the supervisor relays. The caller's would
 * not do: through /proc/self/fd a task could open a host file or terminal anew, and for writing.
 */
#pragma once

#include "core/caller.h"

#include <poll.h>

struct stream {
	int from;
	int to;
	size_t step; /* the most that one write takes without blocking */
	size_t start;
	size_t end;
	char buffer[64 << 10];
};

struct streams {
	struct stream of[3];
	int inner[3];	  /* the task's ends */
	size_t taken;	  /* from the caller's standard input */
	int output_error; /* errno, if some of the task's output could not be written */
};

/* Output and errors share one pipe when the caller's are one file, so that their order holds. */
int streams_open(struct streams *streams, struct owner task, struct error *err);
/* Lets go of the task's ends, once init has them. */
void streams_hand_over(struct streams *streams);
void streams_watch(const struct streams *streams, struct pollfd watched[3]);
void streams_move(struct streams *streams, const struct pollfd watched[3]);
/* Stops reading. What the task left unread in a file is there again for the next reader. */
void streams_end_input(struct streams *streams);
bool streams_have_output(const struct streams *streams);
