/*
 * The egress proxy: one process on the host's network that accepts from a socket inside the
 * task's. It parses hostile bytes, so it first gives up everything but TCP: no capability, no
 * file, no new process, and none of the caller's variables.
 */
#pragma once

#include "core/rule.h"

/* Names the reason in each response that the proxy makes itself. */
#define REFUSAL_HEADER "X-Cordon-Reason: "

struct proxy_channels {
	int handover; /* init sends the listening socket on it */
	int events;   /* to the supervisor: a struct error once, then struct egress_event */
	int resolver;
};

/* Confines the process and serves. It returns only if it could not start. */
int proxy_serve(const struct egress_rules *rules, struct proxy_channels channels,
		struct error *err);
