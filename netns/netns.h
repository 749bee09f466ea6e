/*
 * The task's network: loopback and nothing else, behind a packet filter (filter.c).
 * The ways in and out are sockets that are made in here and used by the proxy, outside.
 *
 * Whoever builds it hands the supervisor its two netlink sockets and the listeners. With
 * those the supervisor, who owns the user namespace, leads addresses to the proxy and reads the
 * filter's counter. Nobody inside keeps the power to change either.
 */
#pragma once

#include "base/rule.h"

/* Each takes two listeners, and all go in one message. */
enum { HOST_PORTS_MOST = 100 };

/* Zeroed, it is a network with no way out. */
struct network_plan {
	bool proxied;
	bool loopback_udp;
	bool low_ports; /* the task may listen on ports below 1024 */
	port_list host_ports;
};

/* Acts on the caller's network namespace, which must be a new one. `handover` can be -1. */
int netns_build(const struct network_plan *plan, int handover, struct error *err);
/* init says that it can answer now, which it could not while it built the walls. */
void netns_offer_sockets(int handover);
/* init's answer when `handover` is readable. Fails once nobody is left to ask. */
int netns_lend_socket(int handover);

struct netns {
	int routes;
	int filter;
	LIST(int) listeners; /* the proxy's port first; none if there is no proxy */
};

#define NETNS_NONE ((struct netns){ -1, -1 })

/* These are for the other end of `handover`. */
int netns_take_over(int handover, struct netns *netns, struct error *err);
/* Once it is readable again. This and the next return -1 and set errno. */
int netns_take_offer(int handover);
/* A TCP socket inside, to dial the task's own servers with. */
int netns_borrow_socket(int handover, int family);
