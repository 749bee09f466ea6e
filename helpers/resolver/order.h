/* All that cordon-resolver is handed. */
#pragma once

#include "helpers/startup.h"
#include "policy/upstream.h"

#define RESOLVER_PROGRAM "cordon-resolver"

enum { RESOLVER_PROXY_FD = ORDER_FD + 1, RESOLVER_ADDED_RULES_FD };

struct resolver_order {
	struct owner id;
	struct egress_rules rules;
	struct upstream upstream; /* without its passwords */
	strings variables;	  /* the caller's settings for libc's resolver */
	strings hidden;		  /* folders, with every link resolved */
};

/* Returns the sealed file, or -1. */
int resolver_order_write(struct resolver_order *order, struct error *err);
int resolver_order_read(int fd, struct resolver_order *order, struct error *err);
