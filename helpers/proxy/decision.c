#include "helpers/proxy/decision.h"

#include "base/text.h"

#define OWN_KIND "this machine's own"

struct guarded_range {
	struct address network;
	int prefix;
	const char *kind;
};

/* The first that matches counts. From IANA's registries of special-purpose addresses. */
static const struct guarded_range guarded[] = {
	{ { AF_INET, { 0 } }, 8, "unspecified" },
	{ { AF_INET, { 10 } }, 8, "private" },
	/* The metadata services of Alibaba Cloud and, below, of AWS and Google, inside private
	   ranges. */
	{ { AF_INET, { 100, 100, 100, 200 } }, 32, "cloud platform" },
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
	{ { AF_INET6, { 0xfd, 0x00, 0x0e, 0xc2 } }, 64, "cloud platform" },
	{ { AF_INET6, { 0xfd, 0x20, 0x00, 0xce } }, 64, "cloud platform" },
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
	[REASON_HOST_PORT] = { "host_port", "allow" },
	[REASON_REPORTED] = { "not_on_allowlist", "would_deny" },
	[REASON_NAME_MISMATCH] = { "name_mismatch", "deny" },
	[REASON_TIMEOUT] = { "timeout", "deny" },
	[REASON_TOO_MANY_CONNECTIONS] = { "too_many_connections", "deny" },
	[REASON_TOO_MANY_NAMES] = { "too_many_names", "deny" },
	[REASON_UNREACHABLE] = { "unreachable", "deny" },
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

static bool fits(const struct rule *rule, const struct host *host, uint16_t port, struct rule like)
{
	return rule->prefix >= like.prefix && rule->may_be_private >= like.may_be_private &&
	       (!port || (rule->port ? rule->port == port : port_is_web(port))) &&
	       rule_matches_host(rule, host);
}

/* The text of the first rule, given or added since, that is at least as narrow as `like`; or NULL.
 */
static const char *find_allow(const struct egress_rules *rules, const struct host *host,
			      uint16_t port, struct rule like)
{
	FOR_EACH (rule, rules->allow)
		if (fits(rule, host, port, like))
			return rule->text;
	for (size_t i = 0; rules->added && i < rules->added->count; i++)
		if (fits(&rules->added->items[i].rule, host, port, like))
			return rules->added->items[i].text;
	return NULL;
}

/* One service may listen under all of these, so a deny rule for one is for all. */
static struct decision decide_host_port(const struct egress_rules *rules, uint16_t port)
{
	const struct host spellings[] = { { "localhost" },
					  { .address = address_loopback },
					  { .address = address_loopback_v6 } };

	for (size_t i = 0; i < COUNT(spellings); i++) {
		const struct rule *rule = rules_find(rules->deny, &spellings[i], port);

		if (rule)
			return (struct decision){ REASON_DENY_RULE, rule->text };
	}
	return (struct decision){ REASON_HOST_PORT, "" };
}

struct decision decide_host(const struct egress_rules *rules, const struct host *host,
			    uint16_t port)
{
	const struct rule *rule = rules_find(rules->deny, host, port);
	const char *allowed = find_allow(rules, host, port, (struct rule){ 0 });

	if (rule)
		return (struct decision){ REASON_DENY_RULE, rule->text };
	if (ports_contain(rules->host_ports, port) && host_is_loopback(host))
		return decide_host_port(rules, port);
	if (allowed)
		return (struct decision){ REASON_ALLOW_RULE, allowed };
	return (struct decision){ rules->report ? REASON_REPORTED : REASON_NOT_ALLOWED, "" };
}

static struct guarded_range find_guard(const struct address *address, enum provenance provenance)
{
	for (size_t i = 0; i < COUNT(guarded); i++)
		if (address_in_network(address, &guarded[i].network, guarded[i].prefix))
			return guarded[i];
	return (struct guarded_range){ *address, address_bits(address),
				       provenance == ADDRESS_OWN ? OWN_KIND : NULL };
}

const char *guarded_kind(const struct address *address)
{
	return find_guard(address, ADDRESS_FOUND).kind;
}

bool kind_is_private(const char *kind)
{
	return text_equal(kind, "private") || text_equal(kind, "carrier-grade NAT");
}

struct decision decide_address(const struct egress_rules *rules, const struct host *host,
			       const struct address *address, enum provenance provenance,
			       uint16_t port)
{
	const struct host found = { .address = *address };
	const struct rule *denial = rules_find(rules->deny, &found, port);
	struct guarded_range guard = find_guard(address, provenance);
	bool private = guard.kind && kind_is_private(guard.kind);
	/* A rule names the address only if it lies within the range: 0.0.0.0/0 does not. */
	bool lifted = !guard.kind || provenance == ADDRESS_PINNED ||
		      find_allow(rules, &found, port, (struct rule){ .prefix = guard.prefix }) ||
		      (private && provenance != ADDRESS_OWN && !host->address.family &&
		       find_allow(rules, host, port, (struct rule){ .may_be_private = true }));

	if (!lifted)
		return (struct decision){ REASON_ADDRESS_GUARD, private && provenance == ADDRESS_OWN
									? OWN_KIND
									: guard.kind };
	if (denial)
		return (struct decision){ REASON_DENY_RULE, denial->text };
	return (struct decision){ REASON_ALLOW_RULE, "" };
}
