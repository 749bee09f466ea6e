#include "base/rule.h"

#include "base/text.h"

#include <sys/mman.h>
#include <unistd.h>

#define RULE_FORMS \
	"write a name (example.com), *.suffix, an address or a CIDR range, with or without :PORT"

/* "10" and "010.1" are addresses to a resolver, but in a rule they are surely mistakes. */
static int check_spelling(const char *text, const struct host *host, struct error *err)
{
	if (host->address.family == AF_INET && !strchr(text, ':') && !text_equal(text, host->name))
		return fail(err, "'%s' would mean the address %s; write it that way if you mean it",
			    text, host->name);
	return 0;
}

static int parse_network(const char *text, const char *slash, struct rule *rule, struct error *err)
{
	const char *address = pool_slice(text, (size_t)(slash - text));
	uint64_t prefix;

	if (!host_parse(address, strlen(address), &rule->host) || !rule->host.address.family)
		return fail(err, "a rule names a host, not a path; " RULE_FORMS);
	TRY(check_spelling(address, &rule->host, err));
	if (!text_to_number(slash + 1, (uint64_t)address_bits(&rule->host.address), &prefix))
		return fail(err, "the prefix length must be a number from 0 to %d",
			    address_bits(&rule->host.address));
	rule->kind = RULE_NETWORK;
	rule->prefix = (int)prefix;
	rule->text = pool_format("%s/%d", host_format(rule->host.name, 0).text, rule->prefix);
	return 0;
}

static int parse_host(const char *text, struct rule *rule, struct error *err)
{
	const char *suffix = text_after(text, "*.");
	const char *name = suffix ? suffix : text;

	if (strchr(name, '*'))
		return fail(err, "* can only stand for the first labels, as in *.example.com");
	if (!host_parse(name, strlen(name), &rule->host) || (suffix && rule->host.address.family))
		return fail(err, "that is no host; " RULE_FORMS);
	TRY(check_spelling(name, &rule->host, err));
	rule->kind = suffix ? RULE_SUFFIX : rule->host.address.family ? RULE_NETWORK : RULE_NAME;
	rule->prefix = address_bits(&rule->host.address);
	rule->text = pool_format("%s%s", suffix ? "*." : "", host_format(rule->host.name, 0).text);
	return 0;
}

int rule_parse(const char *text, struct rule *rule, struct error *err)
{
	const char *slash = strchr(text, '/');
	/* In a range the port follows the prefix length. */
	const char *tail = slash ? slash : text;
	size_t length;

	*rule = (struct rule){ 0 };
	if (strstr(text, "://"))
		return fail(err, "a rule names a host, not a URL; " RULE_FORMS);
	if (!host_split_port(tail, strlen(tail), &length, &rule->port))
		return fail(err, "the port must be a number from 1 to 65535");

	const char *host = pool_slice(text, (size_t)(tail - text) + length);

	TRY(slash ? parse_network(host, host + (slash - text), rule, err)
		  : parse_host(host, rule, err));
	if (rule->port)
		rule->text = pool_format("%s:%u", rule->text, rule->port);
	return 0;
}

bool rule_matches_host(const struct rule *rule, const struct host *host)
{
	if (rule->kind == RULE_NETWORK)
		return address_in_network(&host->address, &rule->host.address, rule->prefix);
	if (rule->kind == RULE_ANY || host->address.family)
		return rule->kind == RULE_ANY;

	size_t length = strlen(host->name);
	size_t suffix = strlen(rule->host.name);

	if (length <= suffix || rule->kind == RULE_NAME)
		return rule->kind != RULE_SUFFIX && text_equal(host->name, rule->host.name);
	return host->name[length - suffix - 1] == '.' &&
	       text_ends_with(host->name, rule->host.name);
}

const struct rule *rules_find(rule_list rules, const struct host *host, uint16_t port)
{
	FOR_EACH (rule, rules)
		if ((!rule->port || rule->port == port) && rule_matches_host(rule, host))
			return rule;
	return NULL;
}

bool port_is_web(uint16_t port)
{
	return port == 80 || port == 443;
}

struct host_text rule_for(const char *host, uint16_t port)
{
	return host_format(host, port_is_web(port) ? 0 : port);
}

bool ports_contain(port_list ports, uint16_t port)
{
	FOR_EACH (listed, ports)
		if (*listed == port)
			return true;
	return false;
}

int pin_parse(const char *text, struct pin *pin, struct error *err)
{
	size_t length = strcspn(text, ":=");
	struct host target;

	*pin = (struct pin){ .vouched = true };
	if (!text[length] || !host_parse(text, length, &pin->host) || pin->host.address.family)
		return fail(err, "write NAME:ADDRESS, as in registry.test:127.0.0.1");

	const char *address = text + length + 1;

	if (!host_parse(address, strlen(address), &target) || !target.address.family)
		return fail(err, "'%s' is not an IPv4 or IPv6 address", address);
	pin->address = target.address;
	return check_spelling(address, &target, err);
}

void wire_rule(struct wire *wire, struct rule *rule)
{
	WIRE_NUMBER(wire, rule->kind);
	wire_host(wire, &rule->host);
	WIRE_NUMBER(wire, rule->prefix);
	WIRE_NUMBER(wire, rule->port);
	WIRE(wire, rule->text);
	WIRE(wire, rule->may_be_private);
	wire_require(wire, rule->text && (unsigned)rule->prefix <= 128);
}

static void wire_pin(struct wire *wire, struct pin *pin)
{
	wire_host(wire, &pin->host);
	wire_address(wire, &pin->address);
	WIRE(wire, pin->vouched);
	WIRE_NUMBER(wire, pin->port);
}

void wire_egress_rules(struct wire *wire, struct egress_rules *rules)
{
	WIRE_LIST(wire, rules->allow, wire_rule);
	WIRE_LIST(wire, rules->deny, wire_rule);
	WIRE_LIST(wire, rules->brokered, wire_rule);
	WIRE_LIST(wire, rules->pins, wire_pin);
	WIRE_LIST(wire, rules->host_ports, wire_port);
	WIRE(wire, rules->report);
}

int added_rules_map(int fd, struct egress_rules *rules, struct error *err)
{
	rules->added = mmap(NULL, sizeof *rules->added, PROT_READ, MAP_SHARED, fd, 0);
	if (rules->added == MAP_FAILED || close(fd) < 0)
		return fail_errno(err, "cannot share the rules that 'cordon allow' adds");
	return 0;
}
