/* All that cordon-proxy and cordon-resolver are handed. Each has an order of its own. */
#pragma once

#include "helpers/startup.h"
#include "policy/upstream.h"

#define PROXY_PROGRAM "cordon-proxy"
#define RESOLVER_PROGRAM "cordon-resolver"

enum {
	/*
	 * In come the listeners inside the task, once they exist, and then at any time a struct
	 * addition. Out go a struct error, and then struct egress_event.
	 */
	PROXY_SUPERVISOR_FD = ORDER_FD + 1,
	PROXY_RESOLVER_FD,
	PROXY_ADDED_RULES_FD,
	PROXY_SHARE_FD,
	PROXY_BROKER_FD, /* if the rules have brokered hosts */
};

enum { RESOLVER_PROXY_FD = ORDER_FD + 1, RESOLVER_ADDED_RULES_FD };

struct egress_order {
	struct owner id;
	struct egress_rules rules;
	struct upstream upstream; /* without the passwords */
	/* For the proxy: */
	strings names; /* those of the task's /etc/hosts, in their order */
	/* For the resolver: */
	strings variables; /* the caller's settings for libc's resolver */
	strings hidden;	   /* folders, with every link resolved */
};

/* It comes with one descriptor. */
struct addition {
	enum addition_kind {
		ADDITION_INIT,	    /* the channel to init, before the first published port */
		ADDITION_PUBLISHED, /* a listener on the host, which leads to `port` inside */
		ADDITION_HOST_PORT, /* a listener inside, which leads to `port` of the host */
	} kind;
	uint32_t port;
};

/* Room for the header line with the password of the longest URL. */
enum { AUTHORIZATION_MOST = 3000 };

/* Memory that only the supervisor and the proxy share, so that neither needs a system call. */
struct proxy_share {
	/* The bytes that the proxy has exchanged with the world outside the task. */
	_Atomic uint64_t sent;
	_Atomic uint64_t received;
	/* The upstream proxy's passwords. They are empty for as long as no host is allowed. */
	char for_tunnels[AUTHORIZATION_MOST];
	char for_plain_http[AUTHORIZATION_MOST];
};

/* Returns the sealed file, or -1. */
int egress_order_write(struct egress_order *order, struct error *err);
int egress_order_read(int fd, struct egress_order *order, struct error *err);
