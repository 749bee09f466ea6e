/* The company's proxy, through which cordon's own goes out. Its password never leaves the host. */
#pragma once

#include "base/rule.h"
#include "base/url.h"

struct upstream_proxy {
	struct url url;		   /* its `text` is NULL if there is none */
	const char *authorization; /* a whole header line, or "" */
};

struct upstream {
	bool named; /* by the policy, so that the caller's variables have no say */
	struct upstream_proxy for_tunnels;
	struct upstream_proxy for_plain_http;
	rule_list exempt; /* hosts that are dialled directly */
};

/* A URL, or "none". The error never repeats it. */
int upstream_name(struct upstream *upstream, const char *text, struct error *err);
/* Adds a list in the manner of NO_PROXY. */
int upstream_exempt(struct upstream *upstream, const char *list, struct error *err);
/* Takes what the policy left open from the caller's variables. Fails if it had to ignore one. */
int upstream_inherit(struct upstream *upstream, struct error *err);

/* The proxy to go through, or NULL to dial directly. */
const struct upstream_proxy *upstream_for(const struct upstream *upstream, const struct host *host,
					  uint16_t port, bool tunnel);
bool upstream_is_at(const struct upstream *upstream, const struct host *host, uint16_t port);
/* All but the passwords. */
void wire_upstream(struct wire *wire, struct upstream *upstream);
