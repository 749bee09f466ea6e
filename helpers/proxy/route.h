/*
 * From a host to a connected socket. Every listener leads through here, so there is one decision:
 * the name, then one look-up, then each address, and only those that passed are dialled.
 */
#pragma once

#include "helpers/proxy/connection.h"

/* Makes it the connection's host; a synthetic address becomes the name that it stands for. */
void route_aim(struct connection *connection, const struct host *host, uint16_t port);
/* Judges that host and picks the upstream proxy, if any. Refuses and returns false, or true. */
bool route_judge(struct connection *connection);
/* Sets out for the host that has passed. */
void route_begin(struct connection *connection);
/* For a published port: the task's own loopback, which needs no decision. */
void route_inward(struct connection *connection, uint16_t port);

/* For when the resolver takes too long. */
void route_stop_resolving(struct connection *connection);

/* Sends the questions that the resolver does not have yet. */
void routes_ask(struct proxy *proxy);
/* Hands an answer to each connection that waits for it, and has its next step follow. */
void routes_take_answer(struct proxy *proxy, const struct answer *answer);
