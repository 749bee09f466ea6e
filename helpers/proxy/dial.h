/*
 * Dialling a host's addresses in the manner of RFC 8305: each gets a short head start, and then the
 * next is tried beside it, of the other family if there is one. The first to answer wins.
 */
#pragma once

#include "helpers/resolver/resolver.h"

struct connection;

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
/* The step of its phase. */
void dial_step(struct connection *connection);
void dial_release(struct dial *dial);
