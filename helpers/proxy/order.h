/* All that cordon-proxy is handed. */
#pragma once

#include "helpers/startup.h"
#include "policy/upstream.h"

#define PROXY_PROGRAM "cordon-proxy"

enum {
	/*
	 * In come the listeners inside the task, once they exist; then, if ports are published, the
	 * channel to init and their listeners. Out go a struct error, and then struct egress_event.
	 */
	PROXY_SUPERVISOR_FD = ORDER_FD + 1,
	PROXY_RESOLVER_FD,
	PROXY_ADDED_RULES_FD,
	PROXY_METER_FD,
	PROXY_BROKER_FD, /* if the rules have brokered hosts */
};

struct proxy_order {
	struct owner id;
	struct egress_rules rules;
	struct upstream upstream;
	strings names;	       /* those of the task's /etc/hosts, in their order */
	port_list inner_ports; /* one for each listener of a published port */
};

/* Returns the sealed file, or -1. */
int proxy_order_write(struct proxy_order *order, struct error *err);
int proxy_order_read(int fd, struct proxy_order *order, struct error *err);
