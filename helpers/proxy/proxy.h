/*
 * The egress proxy: one process on the host's network that accepts from sockets inside the task's.
 * It parses hostile bytes, so it first gives up everything but TCP: no capability, no file, no new
 * process, and none of the caller's variables.
 */
#pragma once

#include "helpers/proxy/names.h"
#include "helpers/proxy/traffic.h"
#include "policy/network_policy.h"

struct door {
	int listener;
	uint16_t inner_port; /* for a published port, which listens on the host; else 0 */
};

typedef LIST(struct door) door_list;

struct proxy_channels {
	int events; /* to the supervisor: a struct error once, then struct egress_event */
	int resolver;
	int inside; /* to init, which lends sockets for the published ports; or -1 */
	int broker; /* to hand connections over on; or -1 */
	door_list doors;
	struct meter *meter;
};

/* Confines the process and serves. It returns only if it could not start. */
int proxy_serve(const struct network_policy *policy, struct names names,
		struct proxy_channels channels, struct error *err);
