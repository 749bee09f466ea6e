/*
 * A connection to a secret's host goes to the broker, once its name has passed. The broker gets one
 * end of a pair of sockets with it, and the other end takes the client's place here. So the broker
 * needs no network of its own, and nothing is dialled until it has a request that it permits.
 */
#pragma once

#include "helpers/proxy/http.h"

/* The descriptors that come with it. */
enum { HANDOVER_CLIENT, HANDOVER_ONWARD, HANDOVER_DESCRIPTORS };

struct handover {
	uint32_t site;	     /* the host's place among the brokered ones of the rules */
	uint32_t early_size; /* of what the client sent behind its CONNECT, or of a plain request */
	char early[HTTP_HEAD_MOST];
};

struct connection;

/* For a connection whose host has passed. Returns false if it is none for the broker. */
bool handover_take(struct connection *connection, struct slice early);
/* The step of its phase. */
void handover_await_broker(struct connection *connection);
