/*
 * The task's network: loopback and nothing else, with a packet filter that lets only TCP through.
 * The one way out is a socket that listens in here and is accepted from by the proxy, outside.
 */
#pragma once

#include "core/error.h"

/* Above the range of ephemeral ports, and no well-known program's. */
enum { PROXY_PORT = 61080 };

/* These act on the caller's network namespace, which must be a new one. */
int loopback_raise(struct error *err);
int packet_filter_load(struct error *err);
/* Returns the listening socket. */
int loopback_listen(unsigned short port, struct error *err);
