/*
 * The resolver: getaddrinfo() in a process of its own, since NSS opens files and loads libraries,
 * which the proxy may not. The supervisor starts it when the first question is waiting. It checks
 * each name against the policy again, so that no query leaves the machine for any other.
 */
#pragma once

#include "helpers/egress_order.h"
#include "helpers/proxy/decision.h"

enum {
	ADDRESSES_MOST = 16,
	RESOLVER_THREADS = 32, /* so that slow names do not hold up the others */
};

struct question {
	char name[HOST_NAME_MOST + 1];
	uint16_t port;
};

struct answer {
	struct question question;
	char failure[64]; /* why there is no address */
	size_t count;
	struct {
		struct address address;
		enum provenance provenance;
	} found[ADDRESSES_MOST];
};

static inline void answer_add(struct answer *answer, struct address address,
			      enum provenance provenance)
{
	if (address.family && answer->count < ADDRESSES_MOST) {
		answer->found[answer->count].address = address;
		answer->found[answer->count++].provenance = provenance;
	}
}

/* Answers questions on `channel` until it closes. */
_Noreturn void resolver_serve(const struct egress_order *order, int channel);
