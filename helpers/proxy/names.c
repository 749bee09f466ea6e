#include "helpers/proxy/names.h"

#include "base/inner.h"
#include "base/text.h"

#include <search.h>

struct name {
	const char *text;
	size_t number;
};

static uint32_t as_number(struct address address)
{
	uint32_t bytes;

	memcpy(&bytes, address.bytes, sizeof bytes);
	return ntohl(bytes);
}

static struct address address_of(size_t number)
{
	struct address address = { AF_INET };

	memcpy(address.bytes,
	       &(uint32_t){ htonl(as_number(FIRST_SYNTHETIC_ADDRESS) + (uint32_t)number) },
	       sizeof(uint32_t));
	return address;
}

static int compare(const void *left, const void *right)
{
	return strcmp(((const struct name *)left)->text, ((const struct name *)right)->text);
}

struct address names_address(struct names *names, const char *text)
{
	struct name *const *known = tfind(&(struct name){ text }, &names->by_name, compare);

	if (known)
		return address_of((*known)->number);
	if (names->by_number.count == NAMES_MOST)
		return (struct address){ 0 };

	struct name *name = pool_zeroed(sizeof *name);

	*name = (struct name){ pool_copy(text), names->by_number.count };
	APPEND(names->by_number, name->text);
	/* Should this find no memory, the name merely gets another address next time. */
	tsearch(name, &names->by_name, compare);
	return address_of(name->number);
}

struct names names_of_rules(const struct egress_rules *rules)
{
	struct names names = { 0 };

	FOR_EACH (rule, rules->allow)
		if (rule->kind == RULE_NAME && !host_is_loopback(&rule->host) &&
		    !text_equal(rule->host.name, INNER_HOSTNAME) &&
		    !rules_find(rules->deny, &rule->host, 0))
			names_address(&names, rule->host.name);
	return names;
}

const char *names_find(const struct names *names, const struct address *address)
{
	uint32_t number = as_number(*address) - as_number(FIRST_SYNTHETIC_ADDRESS);

	return address->family == AF_INET && number < names->by_number.count
		       ? names->by_number.items[number]
		       : NULL;
}

const char *names_as_hosts(const struct names *names)
{
	strings lines = { 0 };

	for (size_t i = 0; i < names->by_number.count; i++) {
		struct address address = address_of(i);

		APPEND(lines, pool_format("%s %s\n", address_format(&address).text,
					  names->by_number.items[i]));
	}
	return text_join(lines, "");
}
