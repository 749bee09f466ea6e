/* The supervisor's side of the network: it starts the proxy and the resolver, and keeps the log. */
#pragma once

#include "core/state.h"
#include "launcher/identity.h"
#include "proxy/decision.h"

#include <poll.h>

enum { REFUSALS_SHOWN_MOST = 20 };

struct egress {
	struct egress_rules rules;
	const struct state *state;
	const char *run_id;
	pid_t proxy;
	pid_t resolver;
	int events;
	int questions; /* the resolver's end, until there is a resolver */
	/* The first refusal of each host, for the summary. */
	struct egress_event refusals[REFUSALS_SHOWN_MOST];
	size_t refusal_count;
	size_t refusals_not_shown;
};

/* Starts the proxy, which takes its listening socket from `handover`. */
int egress_start(struct egress *egress, const struct identity *identity, int handover,
		 struct error *err);
int egress_await_proxy(struct egress *egress, struct error *err);
/* Drops the events so far. They are the probes', which have their own line in the log. */
void egress_forget(struct egress *egress);
void egress_watch(const struct egress *egress, struct pollfd watched[2]);
void egress_serve(struct egress *egress, const struct pollfd watched[2]);
/* Ends both processes, and logs the events that were still on their way. */
void egress_stop(struct egress *egress);
