/*
 * Whether a task may reach a host, in pure functions. The name is judged first: deny rules, then
 * allow rules. Only a permitted name is resolved, and each address that comes back is judged in
 * turn, so that the address that is dialled is the one that was checked.
 */
#pragma once

#include "base/rule.h"

enum reason {
	REASON_ALLOW_RULE,
	REASON_NOT_ALLOWED,
	REASON_DENY_RULE,
	REASON_ADDRESS_GUARD,
	REASON_BAD_NAME,
	REASON_BAD_REQUEST,
	REASON_HOST_PORT,
	REASON_REPORTED, /* on no list, and let through by --egress report */
	REASON_NAME_MISMATCH,
	REASON_TIMEOUT,
	REASON_TOO_MANY_CONNECTIONS,
	REASON_TOO_MANY_NAMES,
	REASON_UNREACHABLE, /* no decision: a host that was permitted could not be reached */
	REASON_COUNT,
};

struct decision {
	enum reason reason;
	const char *detail; /* the rule that decided, the kind of a guarded address, what was wrong,
			       or "" */
};

/* Where an address came from. */
enum provenance {
	ADDRESS_FOUND,	/* from the resolver, or written in the request */
	ADDRESS_OWN,	/* the same, and it is one of this machine's */
	ADDRESS_PINNED, /* from --add-host */
};

/* With a port of 0, whether the name may be looked up: whether some port of it is permitted. */
struct decision decide_host(const struct egress_rules *rules, const struct host *host,
			    uint16_t port);
/* For an address that `host` has led to. */
struct decision decide_address(const struct egress_rules *rules, const struct host *host,
			       const struct address *address, enum provenance provenance,
			       uint16_t port);
/* What the guard takes an address for, such as "private"; NULL for a public one. */
const char *guarded_kind(const struct address *address);
/* Whether --allow-private lifts the guard for that kind. */
bool kind_is_private(const char *kind);

bool reason_permits(enum reason reason);
/* The audit log's "reason" and "decision". */
const char *reason_name(enum reason reason);
const char *reason_decision(enum reason reason);

/* One decision, as the proxy reports it to the supervisor. */
struct egress_event {
	enum reason reason;
	uint16_t port;
	struct address address;	       /* the one that was dialled or refused, if any */
	char host[HOST_NAME_MOST + 1]; /* escaped, if it was no valid name */
	char detail[HOST_NAME_MOST + 64];
	uint8_t chained; /* it goes through the upstream proxy */
};
