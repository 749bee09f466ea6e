/* The supervisor's side of the network: it starts the proxy and the resolver, and hears them. */
#pragma once

#include "helpers/egress_order.h"
#include "helpers/proxy/names.h"
#include "netns/netns.h"
#include "policy/policy.h"
#include "task/network/egress_log.h"
#include "task/network/ports.h"

#include <poll.h>

#define LOOPBACK_ADVICE "localhost is the task's own; --host-port PORT leads to the host's"

struct traffic {
	uint64_t sent;
	uint64_t received;
};

struct egress {
	struct network_policy policy; /* as it is in effect, with what the probes need */
	struct names names;
	struct netns netns;
	struct ports ports;
	struct egress_log log;
	const char *warning;	   /* about the way out, for when something is allowed; or NULL */
	uint64_t dropped;	   /* packets; those of the probes until the task has ended */
	struct proxy_share *share; /* NULL while there is no proxy */
	bool began_open; /* some host was allowed at the start, besides those of the probes */
	bool has_given_passwords;
	struct traffic of_probes;
	pid_t proxy;
	pid_t resolver;
	int events;
	int64_t next_hearing; /* of events */
	int questions;	      /* the resolver's end, until there is a resolver */
	int added_rules;      /* the file behind `policy.rules.added` */
};

#define EGRESS_NONE                            \
	((struct egress){ .netns = NETNS_NONE, \
			  .ports.to_init = -1, \
			  .events = -1,        \
			  .questions = -1,     \
			  .added_rules = -1 })

/* Settles the policy, and takes the ports that it publishes. */
int egress_prepare(struct egress *egress, const struct policy *whole, struct error *err);
/* Once the rules are complete. It returns at once. `broker` is its channel to that, or -1. */
int egress_start(struct egress *egress, int broker, struct error *err);
/* Those for the upstream proxy. Before the first rule that allows a host takes effect. */
void egress_give_passwords(struct egress *egress);
/* Once init has handed `netns` over: leads what is allowed to the proxy, and sends it the
 * listeners. It keeps `handover`, for the ports that are published now or later. */
int egress_connect(struct egress *egress, int *handover, struct error *err);
int egress_await_proxy(struct egress *egress, struct error *err);
/* For when `questions` is readable. The argument is a struct egress. */
void egress_start_resolver(void *context);
/* Drops the events and bytes so far. They are the probes', which have their own line in the log. */
void egress_forget(struct egress *egress);
/* Returns when it wants to be asked again, even if nothing has happened. */
int64_t egress_watch(const struct egress *egress, struct pollfd watched[2]);
void egress_serve(struct egress *egress, const struct pollfd watched[2]);
/*
 * Adds values of --allow: all of them or none, and only once that is logged. On success, the text
 * of `err` is what the user should still know, or "".
 */
int widen(struct egress *egress, const char *list, bool may_be_private, struct error *err);
/* Fails, with the reason, unless the task has a network to add to. */
int widen_check(const struct egress *egress, struct error *err);
/* The bytes that have passed the proxy so far, also once it has been stopped. */
struct traffic egress_traffic(const struct egress *egress);
/* Ends both processes, logs the events that were still on their way, and lets the network go. */
void egress_stop(struct egress *egress);
