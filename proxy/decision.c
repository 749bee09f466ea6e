#include "proxy/decision.h"

#include "core/text.h"

struct guarded_range {
	struct address network;
	int prefix;
	const char *kind;
};

/* The first that matches counts. From IANA's registries of special-purpose addresses. */
static const struct guarded_range guarded[] = {
	{ { AF_INET, { 0 } }, 8, "unspecified" },
	{ { AF_INET, { 10 } }, 8, "private" },
	{ { AF_INET, { 100, 64 } }, 10, "carrier-grade NAT" },
	{ { AF_INET, { 127 } }, 8, "loopback" },
	/* Azure's platform services, the one such address outside a special range. */
	{ { AF_INET, { 168, 63, 129, 16 } }, 32, "cloud platform" },
	{ { AF_INET, { 169, 254 } }, 16, "link-local" },
	{ { AF_INET, { 172, 16 } }, 12, "private" },
	{ { AF_INET, { 192, 0, 0 } }, 24, "reserved" },
	{ { AF_INET, { 192, 168 } }, 16, "private" },
	{ { AF_INET, { 198, 18 } }, 15, "reserved" },
	{ { AF_INET, { 224 } }, 4, "multicast" },
	{ { AF_INET, { 240 } }, 4, "reserved" },
	{ { AF_INET6, { [15] = 1 } }, 128, "loopback" },
	{ { AF_INET6, { 0 } }, 96, "IPv4-in-IPv6" },
	{ { AF_INET6, { 0, 0x64, 0xff, 0x9b } }, 32, "IPv4-in-IPv6" }, /* NAT64 */
	{ { AF_INET6, { 0x20, 0x01, 0, 0 } }, 32, "IPv4-in-IPv6" },    /* Teredo */
	{ { AF_INET6, { 0x20, 0x02 } }, 16, "IPv4-in-IPv6" },	       /* 6to4 */
	{ { AF_INET6, { 0xfc } }, 7, "private" },
	{ { AF_INET6, { 0xfe, 0x80 } }, 10, "link-local" },
	{ { AF_INET6, { 0xff } }, 8, "multicast" },
	/* The rest of what lies outside 2000::/3. */
	{ { AF_INET6, { 0 } }, 3, "reserved" },
	{ { AF_INET6, { 0x40 } }, 2, "reserved" },
	{ { AF_INET6, { 0x80 } }, 1, "reserved" },
};

static const struct {
	const char *name;
	const char *decision;
} reasons[REASON_COUNT] = {
	[REASON_ALLOW_RULE] = { "allow_rule", "allow" },
	[REASON_NOT_ALLOWED] = { "not_on_allowlist", "deny" },
	[REASON_DENY_RULE] = { "deny_rule", "deny" },
	[REASON_ADDRESS_GUARD] = { "address_guard", "deny" },
	[REASON_BAD_NAME] = { "bad_name", "deny" },
	[REASON_BAD_REQUEST] = { "bad_request", "deny" },
};

bool reason_permits(enum reason reason)
{
	return !text_equal(reasons[reason].decision, "deny");
}

const char *reason_name(enum reason reason)
{
	return reasons[reason].name;
}

const char *reason_decision(enum reason reason)
{
	return reasons[reason].decision;
}

static bool is_web_port(uint16_t port)
{
	return port == 80 || port == 443;
}

static const struct rule *find_deny(const struct egress_rules *rules, const struct host *host,
				    uint16_t port)
{
	FOR_EACH (rule, rules->deny)
		if ((!rule->port || rule->port == port) && rule_matches_host(rule, host))
			return rule;
	return NULL;
}

static const struct rule *find_allow(const struct egress_rules *rules, const struct host *host,
				     uint16_t port, int least_prefix)
{
	FOR_EACH (rule, rules->allow)
		if ((rule->port ? rule->port == port : is_web_port(port)) &&
		    rule->prefix >= least_prefix && rule_matches_host(rule, host))
			return rule;
	return NULL;
}

struct decision decide_host(const struct egress_rules *rules, const struct host *host,
			    uint16_t port)
{
	const struct rule *rule = find_deny(rules, host, port);

	if (rule)
		return (struct decision){ REASON_DENY_RULE, rule->text };
	rule = find_allow(rules, host, port, 0);
	if (rule)
		return (struct decision){ REASON_ALLOW_RULE, rule->text };
	return (struct decision){ REASON_NOT_ALLOWED, "" };
}

static struct guarded_range find_guard(const struct address *address, enum provenance provenance)
{
	for (size_t i = 0; i < COUNT(guarded); i++)
		if (address_in_network(address, &guarded[i].network, guarded[i].prefix))
			return guarded[i];
	return (struct guarded_range){ *address, address_bits(address),
				       provenance == ADDRESS_OWN ? "this machine's own" : NULL };
}

struct decision decide_address(const struct egress_rules *rules, const struct address *address,
			       enum provenance provenance, uint16_t port)
{
	const struct host host = { .address = *address };
	const struct rule *denial = find_deny(rules, &host, port);
	struct guarded_range guard = find_guard(address, provenance);

	/* A rule names the address only if it lies within the range: 0.0.0.0/0 does not. */
	if (guard.kind && provenance != ADDRESS_PINNED &&
	    !find_allow(rules, &host, port, guard.prefix))
		return (struct decision){ REASON_ADDRESS_GUARD, guard.kind };
	if (denial)
		return (struct decision){ REASON_DENY_RULE, denial->text };
	return (struct decision){ REASON_ALLOW_RULE, "" };
}

/* The shortest value of --allow that covers the host and port. */
static struct host_text allow_value(const char *host, uint16_t port)
{
	return host_format(host, is_web_port(port) ? 0 : port);
}

static struct explanation grounds(const struct egress_event *event)
{
	struct explanation why = { "" };
	struct address_text address = address_format(&event->address);

	if (event->reason == REASON_NOT_ALLOWED) {
		text_append(why.text, sizeof why.text, "not on the allowlist; add --allow %s",
			    allow_value(event->host, event->port).text);
	} else if (event->reason == REASON_DENY_RULE) {
		text_append(why.text, sizeof why.text, "by the rule --deny %s", event->detail);
	} else if (event->reason == REASON_ADDRESS_GUARD) {
		text_append(why.text, sizeof why.text, "%s is guarded as %s; add --allow %s",
			    address.text, event->detail,
			    allow_value(address.text, event->port).text);
		if (!text_equal(address.text, event->host))
			text_append(why.text, sizeof why.text, " or --add-host %s:%s", event->host,
				    address.text);
	} else {
		text_copy(why.text, sizeof why.text,
			  event->reason == REASON_BAD_NAME ? "not a valid host name"
							   : event->detail);
	}
	return why;
}

struct explanation egress_explain(const struct egress_event *event)
{
	struct explanation why = { "" };

	text_append(why.text, sizeof why.text, "%s (%s)",
		    event->host[0] ? host_format(event->host, event->port).text : "a request",
		    grounds(event).text);
	return why;
}
