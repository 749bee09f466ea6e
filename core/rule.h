/* The values of --allow, --deny and --add-host, and what they match. */
#pragma once

#include "core/host.h"
#include "core/pool.h"

enum rule_kind { RULE_NAME, RULE_SUFFIX, RULE_NETWORK };

struct rule {
	enum rule_kind kind;
	struct host host; /* the name, what follows "*.", or the network's address */
	int prefix;	  /* the bits that count, for a network; all of them for one address */
	uint16_t port;	  /* 0 if the rule names none */
	const char *text; /* the normal spelling */
};

/* The proxy dials `address` for `host`. */
struct pin {
	struct host host;
	struct address address;
	bool vouched; /* as by --add-host; otherwise the address guard still judges it */
};

struct egress_rules {
	LIST(struct rule) allow;
	LIST(struct rule) deny;
	LIST(struct pin) pins;
};

int rule_parse(const char *text, struct rule *rule, struct error *err);
/* Ports are the caller's business, as their default differs between allow and deny. */
bool rule_matches_host(const struct rule *rule, const struct host *host);
int pin_parse(const char *text, struct pin *pin, struct error *err);
