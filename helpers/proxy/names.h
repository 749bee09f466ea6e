/*
 * Synthetic addresses. Inside, a permitted name resolves to an address that stands for nothing but
 * that name, so a connection to it tells the proxy the name. No real address is ever handed in.
 */
#pragma once

#include "base/rule.h"

enum { NAMES_MOST = 65536 };

struct names {
	void *by_name;	   /* for tsearch() */
	strings by_number; /* in the pool, which their limit makes safe */
};

/* Starts with the names that the rules allow exactly, so it is the same table in any process. */
struct names names_of_rules(const struct egress_rules *rules);
/* The name's address, old or new; it has no family if the table is full. */
struct address names_address(struct names *names, const char *text);
/* The name that the address stands for, or NULL. */
const char *names_find(const struct names *names, const struct address *address);
/* The table as lines of /etc/hosts, in the pool. */
const char *names_as_hosts(const struct names *names);
