/* The values of --allow, --deny and --add-host, and what they match. */
#pragma once

#include "base/host.h"
#include "base/pool.h"

enum { RULES_MOST = 10000, ADDED_RULES_MOST = 1000 };

enum rule_kind {
	RULE_NAME,
	RULE_SUFFIX,
	RULE_NETWORK,
	/* Only for exemptions from an upstream proxy: */
	RULE_DOMAIN, /* a name and those below it */
	RULE_ANY,
};

struct rule {
	enum rule_kind kind;
	struct host host;    /* the name, what follows "*.", or the network's address */
	int prefix;	     /* the bits that count, for a network; all of them for one address */
	uint16_t port;	     /* 0 if the rule names none */
	const char *text;    /* the normal spelling */
	bool may_be_private; /* from --allow-private */
};

typedef LIST(struct rule) rule_list;
typedef LIST(uint16_t) port_list;

/* The proxy dials `address` for `host`. */
struct pin {
	struct host host;
	struct address address;
	bool vouched;  /* as by --add-host; otherwise the address guard still judges it */
	uint16_t port; /* 0 for every port */
};

/*
 * The rules that `cordon allow` adds to a running task. The supervisor writes them into memory
 * that the proxy and the resolver share read-only, so both know a rule once it is counted.
 */
struct added_rules {
	_Atomic size_t count;
	struct {
		struct rule rule; /* without its `text`, as each process maps this elsewhere */
		char text[HOST_NAME_MOST + 16];
	} items[ADDED_RULES_MOST];
};

struct egress_rules {
	rule_list allow;
	rule_list deny;
	rule_list brokered; /* the hosts of secrets, which are allowed too where the rules are in
			       effect */
	LIST(struct pin) pins;
	port_list host_ports;
	bool report;		   /* what is on no list is let through */
	struct added_rules *added; /* NULL but in a running task */
};

int rule_parse(const char *text, struct rule *rule, struct error *err);
/* Ports are the caller's business, as their default differs between allow and deny. */
bool rule_matches_host(const struct rule *rule, const struct host *host);
/* The first that matches, where a rule without a port means every port; or NULL. */
const struct rule *rules_find(rule_list rules, const struct host *host, uint16_t port);
/* The ports that an allow rule without one stands for. */
bool port_is_web(uint16_t port);
/* The shortest value of --allow that covers the host and port. */
struct host_text rule_for(const char *host, uint16_t port);
bool ports_contain(port_list ports, uint16_t port);
int pin_parse(const char *text, struct pin *pin, struct error *err);

void wire_rule(struct wire *wire, struct rule *rule);
/* All but `added`, which the next call sets, from a file that it closes. */
void wire_egress_rules(struct wire *wire, struct egress_rules *rules);
int added_rules_map(int fd, struct egress_rules *rules, struct error *err);
