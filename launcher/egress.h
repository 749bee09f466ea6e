/* The supervisor's side of the network: it starts the proxy and the resolver, and hears them. */
#pragma once

#include "launcher/egress_log.h"
#include "launcher/identity.h"

#include <poll.h>

struct egress {
	struct egress_rules rules;
	struct egress_log log;
	pid_t proxy;
	pid_t resolver;
	int events;
	int questions; /* the resolver's end, until there is a resolver */
};

/* Starts the proxy, which takes its listening socket from `handover`. */
int egress_start(struct egress *egress, const struct identity *identity, int handover,
		 struct error *err);
int egress_await_proxy(struct egress *egress, struct error *err);
/* For when `questions` is readable. The argument is a struct egress. */
void egress_start_resolver(void *context);
/* Drops the events so far. They are the probes', which have their own line in the log. */
void egress_forget(struct egress *egress);
void egress_watch(const struct egress *egress, struct pollfd watched[2]);
void egress_serve(struct egress *egress, const struct pollfd watched[2]);
/* Ends both processes, and logs the events that were still on their way. */
void egress_stop(struct egress *egress);
