/*
 * One connection of a task, from its request to its last byte:
 *
 *	reading -> resolving -> dialling -> (awaiting the response's head) -> relaying
 *
 * and from any but the last to refusing. Both sockets are watched edge-triggered, and every event
 * leads to connection_advance(), which does all that can be done without waiting.
 */
#pragma once

#include "proxy/flow.h"
#include "proxy/resolver.h"

#include <sys/queue.h>

enum phase {
	PHASE_READING,
	PHASE_RESOLVING,
	PHASE_DIALLING,
	PHASE_AWAITING_RESPONSE,
	PHASE_RELAYING,
	PHASE_REFUSING,
	PHASE_CLOSED,
};

struct connection {
	struct proxy *proxy;
	TAILQ_ENTRY(connection) siblings;
	enum phase phase;
	int64_t deadline;
	int client;
	int upstream;
	struct flow up;
	struct flow down;
	char *head; /* of the request and then of the response, while it arrives */
	size_t head_size;
	bool tunnel;
	struct http_body body;
	struct decision decision;
	bool asked; /* the resolver has this question, from this connection or another */
	struct answer route;
	size_t dialled; /* how many of the route's addresses have been tried */
};

TAILQ_HEAD(connections, connection);

struct proxy {
	const struct egress_rules *rules;
	int poller;
	int events;
	int resolver;
	size_t open;
	size_t open_most;
	struct connections opening; /* those with a deadline */
	struct connections established;
	struct connections closed; /* to be freed once no pending event can name them */
};

void connection_accept(struct proxy *proxy, int client);
void connection_advance(struct connection *connection);
void connection_expire(struct connection *connection);
/* Sends the questions that the resolver does not have yet. */
void connections_ask(struct proxy *proxy);
void connections_take_answer(struct proxy *proxy, const struct answer *answer);
