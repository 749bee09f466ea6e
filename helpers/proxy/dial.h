/*
 * Dialling a host's addresses in the manner of RFC 8305: each gets a short head start, and then the
 * next is tried beside it, of the other family if there is one. The first to answer wins.
 */
#pragma once

#include "helpers/resolver/resolver.h"

/* Makes a non-blocking TCP socket that is being watched, or returns -1 and sets errno. */
typedef int socket_maker(void *context, int family);

struct dial {
	struct address addresses[ADDRESSES_MOST];
	int attempts[ADDRESSES_MOST];
	size_t count;
	size_t started;
	uint16_t port;
	int error;
	int64_t next; /* when to start another */
	int64_t deadline;
};

void dial_add(struct dial *dial, struct address address);
/* Returns the connected socket, or -1 with errno: EINPROGRESS while there is hope. */
int dial_advance(struct dial *dial, socket_maker *make_socket, void *context);
/* When it has to be advanced, even if no socket has stirred. */
int64_t dial_wake(const struct dial *dial);
void dial_release(struct dial *dial);
