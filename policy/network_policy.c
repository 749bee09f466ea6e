#include "policy/network_policy.h"

#include "base/inner.h"
#include "base/text.h"
#include "netns/netns.h"
#include "policy/handlers.h"

#define PUBLICATION_FORM "write [[ADDRESS:]HOST_PORT:]INNER_PORT, as in 3000 or 8080:3000"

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

int network_take_rule(struct option_target to, const char *value, struct error *err)
{
	struct network_policy *network = &to.parser->policy.network;
	rule_list rules = { 0 };

	TRY(group_expand(network->groups, value, &rules, err));
	if (value[0] == '@')
		APPEND(to.parser->group_uses, (struct group_use){ value + 1, to.option });
	return add_rules(to.option, &network->rules, rules, err);
}

int network_take_group(struct option_target to, const char *value, struct error *err)
{
	struct network_policy *network = &to.parser->policy.network;
	rule_list rules = { 0 };
	const char *name;

	TRY(group_parse(network->groups, value, &name, &rules, err));
	if (network->groups.count + rules.count > RULES_MOST)
		return fail(err, "a policy's groups can have at most %d hosts in all", RULES_MOST);
	FOR_EACH (rule, rules)
		APPEND(network->groups, (struct group_member){ name, *rule });
	FOR_EACH (use, to.parser->group_uses)
		if (strcasecmp(use->group, name) == 0)
			TRY(add_rules(use->option, &network->rules, rules, err));
	return 0;
}

int network_take_pin(struct option_target to, const char *value, struct error *err)
{
	struct egress_rules *rules = &to.parser->policy.network.rules;
	struct pin pin;

	TRY(policy_check_room(rules->pins.count, RULES_MOST, "added hosts", err));
	TRY(pin_parse(value, &pin, err));
	APPEND(rules->pins, pin);
	return 0;
}

int inner_port_parse(const char *text, uint16_t *port, struct error *err)
{
	uint64_t number;

	if (!text_to_number(text, UINT16_MAX, &number) || number == 0)
		return fail(err, "the port must be a number from 1 to 65535");
	if (number == PROXY_PORT || number == DNS_PORT)
		return fail(err, "cordon itself listens on port %s inside; choose another", text);
	*port = (uint16_t)number;
	return 0;
}

/* "PORT" or "ADDRESS:PORT", where an empty PORT stands for a free one. */
static bool parse_outer_end(const char *text, struct publication *publication)
{
	const char *whole = strchr(text, ':') ? text : pool_format("localhost:%s", text);
	size_t length = strlen(whole) - 1;
	struct host host;

	if (whole[length] != ':' &&
	    (!host_split_port(whole, length + 1, &length, &publication->port) ||
	     !publication->port))
		return false;
	if (!host_parse(whole, length, &host))
		return false;
	publication->address = host.address;
	/* Spelled in full: to a resolver, the 1 of 1:2:3 would be an address. */
	return host.address.family == AF_INET6 ||
	       (strlen(host.name) == length &&
		(host.address.family || text_equal(host.name, "localhost")));
}

int publication_parse(const char *value, struct publication *publication, struct error *err)
{
	char *text = pool_slice(value, strlen(value) - (text_ends_with(value, "/tcp") ? 4 : 0));
	char *colon = strrchr(text, ':');

	*publication = (struct publication){ 0 };
	if (text_ends_with(value, "/udp"))
		return fail(err, "only TCP can be published");
	if (!colon && !text_made_of(text, TEXT_DIGITS))
		return fail(err, PUBLICATION_FORM);
	if (colon && !parse_outer_end(pool_slice(text, (size_t)(colon - text)), publication))
		return fail(err, PUBLICATION_FORM);
	return inner_port_parse(colon ? colon + 1 : text, &publication->inner_port, err);
}

int network_take_publication(struct option_target to, const char *value, struct error *err)
{
	publication_list *published = to.field;
	struct publication publication;

	if (published->count >= PUBLICATIONS_MOST)
		return fail(err, "a policy can publish at most %d ports", PUBLICATIONS_MOST);
	TRY(publication_parse(value, &publication, err));
	FOR_EACH (known, *published)
		if (known->port == publication.port &&
		    (known->port || known->inner_port == publication.inner_port) &&
		    memcmp(&known->address, &publication.address, sizeof known->address) == 0)
			return known->inner_port == publication.inner_port
				       ? 0
				       : fail(err, "port %u of the host is published already",
					      known->port);
	APPEND(*published, publication);
	return 0;
}

int network_policy_publish(struct network_policy *network, strings exposed, struct error *err)
{
	UNSHARE(network->published);
	FOR_EACH (port, exposed) {
		struct publication wanted = { 0 };
		const char *number = pool_slice(*port, strcspn(*port, "/"));
		/* An image chooses a port inside, and nothing of the host's end. */
		bool is_due = (!strchr(*port, '/') || text_ends_with(*port, "/tcp")) &&
			      inner_port_parse(number, &wanted.inner_port, IGNORED) == 0 &&
			      !ports_contain(network->rules.host_ports, wanted.inner_port);

		FOR_EACH (known, network->published)
			is_due &= known->inner_port != wanted.inner_port;
		if (!is_due)
			continue;
		if (network->published.count >= PUBLICATIONS_MOST)
			return fail(err,
				    "the image exposes over %d ports; name those that you need, "
				    "with -p",
				    PUBLICATIONS_MOST);
		APPEND(network->published, wanted);
	}
	return 0;
}

int network_take_host_port(struct option_target to, const char *value, struct error *err)
{
	port_list *ports = to.field;
	uint16_t port;

	TRY(policy_check_room(ports->count, HOST_PORTS_MOST, "host ports", err));
	TRY(inner_port_parse(value, &port, err));
	if (!ports_contain(*ports, port))
		APPEND(*ports, port);
	return 0;
}

int network_take_exemption(struct option_target to, const char *value, struct error *err)
{
	return upstream_exempt(&to.parser->policy.network.upstream, value, err);
}

void network_describe_allowed(const void *settings, strings *lines)
{
	const struct policy *policy = settings;

	FOR_EACH (rule, policy->network.rules.allow)
		APPEND(*lines, pool_format("allow%s = %s", rule->may_be_private ? "-private" : "",
					   rule->text));
}

const char *network_print_rule(const void *value)
{
	return ((const struct rule *)value)->text;
}

const char *network_print_pin(const void *value)
{
	const struct pin *pin = value;

	return pool_format("%s:%s", pin->host.name, address_format(&pin->address).text);
}

const char *network_print_port(const void *value)
{
	return pool_format("%u", *(const uint16_t *)value);
}

const char *network_print_publication(const void *value)
{
	const struct publication *publication = value;
	struct address_text address = address_format(&publication->address);
	const char *host = address.text[0] ? address.text : "localhost";

	return pool_format("%s%s:%u", host_format(host, publication->port).text,
			   publication->port ? "" : ":", publication->inner_port);
}

/* It has no password. */
const char *network_print_upstream(const void *value)
{
	const struct upstream *upstream = value;
	const char *url = upstream->for_tunnels.url.text;

	return !upstream->named ? NULL : url ? url : "none";
}

strings network_policy_describe(const struct network_policy *network)
{
	return policy_describe(&(struct policy){ .network = *network, .timeout = TIMEOUT_DEFAULT });
}

struct network_policy network_policy_in_effect(const struct policy *policy)
{
	const struct network_policy *network = &policy->network;

	if (network->none)
		return (struct network_policy){ .none = true,
						.loopback_udp = network->loopback_udp };

	struct network_policy effective =
		policy_copy(&(struct policy){ .network = *network }).network;
	rule_list hosts = { 0 };

	FOR_EACH (secret, secrets_active(policy))
		FOR_EACH (rule, secret->hosts)
			if (!rules_find(hosts, &rule->host, rule->port))
				APPEND(hosts, *rule);
	FOR_EACH (rule, hosts) {
		rule->text = text_after(rule->text, PLAIN_SCHEME) ?: rule->text;
		APPEND(effective.rules.allow, *rule);
	}
	return effective;
}
