#include "policy/network_policy.h"

#include "base/inner.h"
#include "base/text.h"
#include "policy/parser.h"

#define PUBLICATION_FORM "write [ADDRESS:]HOST_PORT:INNER_PORT, as in 8080:3000"

static int add_rules(const struct option *option, struct egress_rules *all, rule_list rules,
		     struct error *err)
{
	rule_list *list = text_equal(option->name, "deny") ? &all->deny : &all->allow;

	if (all->allow.count + all->deny.count + rules.count > RULES_MOST)
		return fail(err, "a policy can have at most %d rules", RULES_MOST);
	FOR_EACH (rule, rules) {
		APPEND(*list, *rule);
		list->items[list->count - 1].may_be_private =
			text_equal(option->name, "allow-private");
	}
	return 0;
}

int network_take_rule(const struct option *option, void *settings, const char *value,
		      struct error *err)
{
	struct policy_parser *parser = settings;
	struct network_policy *network = option_field(option, settings);
	rule_list rules = { 0 };

	TRY(group_expand(network->groups, value, &rules, err));
	if (value[0] == '@')
		APPEND(parser->group_uses, (struct group_use){ value + 1, option });
	return add_rules(option, &network->rules, rules, err);
}

int network_take_group(const struct option *option, void *settings, const char *value,
		       struct error *err)
{
	struct policy_parser *parser = settings;
	struct network_policy *network = option_field(option, settings);
	rule_list rules = { 0 };
	const char *name;

	TRY(group_parse(network->groups, value, &name, &rules, err));
	if (network->groups.count + rules.count > RULES_MOST)
		return fail(err, "a policy's groups can have at most %d hosts in all", RULES_MOST);
	FOR_EACH (rule, rules)
		APPEND(network->groups, (struct group_member){ name, *rule });
	FOR_EACH (use, parser->group_uses)
		if (strcasecmp(use->group, name) == 0)
			TRY(add_rules(use->option, &network->rules, rules, err));
	return 0;
}

int network_take_pin(const struct option *option, void *settings, const char *value,
		     struct error *err)
{
	struct network_policy *network = option_field(option, settings);
	struct pin pin;

	if (network->rules.pins.count >= RULES_MOST)
		return fail(err, "a policy can have at most %d added hosts", RULES_MOST);
	TRY(pin_parse(value, &pin, err));
	APPEND(network->rules.pins, pin);
	return 0;
}

static int choose(const char *value, const char *usual, const char *other, bool *is_other,
		  struct error *err)
{
	*is_other = strcasecmp(value, other) == 0;
	if (!*is_other && strcasecmp(value, usual) != 0)
		return fail(err, "write %s or %s", usual, other);
	return 0;
}

int network_take_egress(const struct option *option, void *settings, const char *value,
			struct error *err)
{
	struct network_policy *network = option_field(option, settings);

	return choose(value, "enforce", "report", &network->rules.report, err);
}

int network_take_kind(const struct option *option, void *settings, const char *value,
		      struct error *err)
{
	struct network_policy *network = option_field(option, settings);

	return choose(value, "proxy", "none", &network->none, err);
}

static int parse_inner_port(const char *text, uint16_t *port, struct error *err)
{
	uint64_t number;

	if (!text_to_number(text, UINT16_MAX, &number) || number == 0)
		return fail(err, "the port must be a number from 1 to 65535");
	if (number == PROXY_PORT || number == DNS_PORT)
		return fail(err, "cordon itself listens on port %s inside; choose another", text);
	*port = (uint16_t)number;
	return 0;
}

/* "PORT" or "ADDRESS:PORT". */
static bool parse_outer_end(const char *text, struct publication *publication)
{
	const char *whole = strchr(text, ':') ? text : pool_format("localhost:%s", text);
	struct host host;
	size_t length;

	if (!host_split_port(whole, strlen(whole), &length, &publication->port) ||
	    !publication->port || !host_parse(whole, length, &host))
		return false;
	publication->address = host.address;
	/* Spelled in full: to a resolver, the 1 of 1:2:3 would be an address. */
	return host.address.family == AF_INET6 ||
	       (strlen(host.name) == length &&
		(host.address.family || text_equal(host.name, "localhost")));
}

int network_take_publication(const struct option *option, void *settings, const char *value,
			     struct error *err)
{
	struct network_policy *network = option_field(option, settings);
	char *text = pool_slice(value, strlen(value) - (text_ends_with(value, "/tcp") ? 4 : 0));
	char *colon = strrchr(text, ':');
	struct publication publication;

	if (network->published.count >= PUBLICATIONS_MOST)
		return fail(err, "a policy can publish at most %d ports", PUBLICATIONS_MOST);
	if (text_ends_with(value, "/udp"))
		return fail(err, "only TCP can be published");
	if (!colon)
		return fail(err, PUBLICATION_FORM);
	*colon = '\0';
	if (!parse_outer_end(text, &publication))
		return fail(err, PUBLICATION_FORM);
	TRY(parse_inner_port(colon + 1, &publication.inner_port, err));
	FOR_EACH (known, network->published)
		if (known->port == publication.port &&
		    memcmp(&known->address, &publication.address, sizeof known->address) == 0)
			return known->inner_port == publication.inner_port
				       ? 0
				       : fail(err, "port %u of the host is published already",
					      known->port);
	APPEND(network->published, publication);
	return 0;
}

int network_take_host_port(const struct option *option, void *settings, const char *value,
			   struct error *err)
{
	struct network_policy *network = option_field(option, settings);
	uint16_t port;

	if (network->rules.host_ports.count >= HOST_PORTS_MOST)
		return fail(err, "a policy can have at most %d host ports", HOST_PORTS_MOST);
	TRY(parse_inner_port(value, &port, err));
	if (!ports_contain(network->rules.host_ports, port))
		APPEND(network->rules.host_ports, port);
	return 0;
}

int network_take_upstream(const struct option *option, void *settings, const char *value,
			  struct error *err)
{
	struct network_policy *network = option_field(option, settings);

	return upstream_name(&network->upstream, value, err);
}

int network_take_exemption(const struct option *option, void *settings, const char *value,
			   struct error *err)
{
	struct network_policy *network = option_field(option, settings);

	return upstream_exempt(&network->upstream, value, err);
}

void network_policy_unshare(struct network_policy *network)
{
	UNSHARE(network->rules.allow);
	UNSHARE(network->rules.deny);
	UNSHARE(network->rules.pins);
	UNSHARE(network->rules.host_ports);
	UNSHARE(network->published);
	UNSHARE(network->groups);
	UNSHARE(network->upstream.exempt);
}

int network_policy_check(const struct network_policy *network, struct error *err)
{
	FOR_EACH (publication, network->published)
		if (ports_contain(network->rules.host_ports, publication->inner_port))
			return fail(err,
				    "port %u inside cannot be both published and a --host-port; "
				    "drop one of them",
				    publication->inner_port);
	return 0;
}

static void describe_rules(const struct egress_rules *rules, strings *lines)
{
	FOR_EACH (rule, rules->allow)
		APPEND(*lines, pool_format("allow%s = %s", rule->may_be_private ? "-private" : "",
					   rule->text));
	FOR_EACH (rule, rules->deny)
		APPEND(*lines, pool_format("deny = %s", rule->text));
	FOR_EACH (pin, rules->pins)
		APPEND(*lines, pool_format("add-host = %s:%s", pin->host.name,
					   address_format(&pin->address).text));
	FOR_EACH (port, rules->host_ports)
		APPEND(*lines, pool_format("host-port = %u", *port));
	if (rules->report)
		APPEND(*lines, "egress = report");
}

void network_policy_describe(const struct network_policy *network, strings *lines)
{
	const char *upstream = network->upstream.for_tunnels.url.text;

	describe_rules(&network->rules, lines);
	if (network->none)
		APPEND(*lines, "network = none");
	if (network->loopback_udp)
		APPEND(*lines, "allow-loopback-udp = true");
	FOR_EACH (publication, network->published) {
		struct address_text address = address_format(&publication->address);

		APPEND(*lines, pool_format("publish = %s:%u",
					   host_format(address.text[0] ? address.text : "localhost",
						       publication->port)
						   .text,
					   publication->inner_port));
	}
	if (network->upstream.named)
		APPEND(*lines, pool_format("upstream-proxy = %s", upstream ? upstream : "none"));
	FOR_EACH (rule, network->upstream.exempt)
		APPEND(*lines, pool_format("no-proxy = %s", rule->text));
}

struct network_policy network_policy_in_effect(const struct network_policy *network)
{
	struct network_policy effective = *network;

	if (network->none)
		return (struct network_policy){ .none = true,
						.loopback_udp = network->loopback_udp };
	network_policy_unshare(&effective);
	FOR_EACH (rule, network->rules.brokered)
		APPEND(effective.rules.allow, *rule);
	return effective;
}
