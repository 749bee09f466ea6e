/* As much DNS (RFC 1035) as it takes to answer one question, in pure functions. */
#pragma once

#include "base/host.h"
#include "helpers/proxy/reader.h"

enum { DNS_QUERY_MOST = 4096, DNS_RESPONSE_MOST = 512, DNS_TYPE_A = 1, DNS_TYPE_PTR = 12 };

enum dns_code { DNS_FINE, DNS_MALFORMED, DNS_FAILED, DNS_NO_SUCH_NAME, DNS_NOT_IMPLEMENTED };

struct dns_query {
	uint32_t id;
	uint32_t flags;
	struct slice question; /* as it was sent; empty if it made no sense */
	uint32_t type;
	bool named; /* otherwise `host.name` is what was sent, escaped */
	struct host host;
};

enum dns_code dns_parse_query(struct slice message, struct dns_query *query);
/* With the length in front, as over TCP. `address` can be NULL. */
void dns_write_response(const struct dns_query *query, enum dns_code code,
			const struct address *address, struct writer *out);
