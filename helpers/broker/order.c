#include "helpers/broker/order.h"

#include "base/files.h"
#include "base/text.h"

#define AUTHORITIES_MOST MIB(16)

static int read_site(const json_t *object, struct order *order, struct error *err)
{
	struct site site = { .authorities_file = json_get_bytes(object, "ca") };

	TRY(rule_parse(json_get_text(object, "host"), &site.rule, err));
	FOR_EACH (earlier, order->sites)
		if (text_equal(earlier->authorities_file, site.authorities_file))
			site.authorities = earlier->authorities;
	if (!site.authorities)
		site.authorities =
			read_file(AT_FDCWD, site.authorities_file, AUTHORITIES_MOST, NULL);
	if (!site.authorities)
		error_set(err, STATUS_FAILED, errno, "cannot read %s", site.authorities_file);
	else if (!strstr(site.authorities, "CERTIFICATE-----"))
		error_set(err, STATUS_FAILED, 0, "%s has no PEM certificate",
			  site.authorities_file);
	else {
		APPEND(order->sites, site);
		return 0;
	}
	return fail_advising(err, "the secret's ca names the authorities that vouch for %s",
			     site.rule.host.name);
}

static int read_permits(const json_t *object, const char *key, permit_list *permits,
			struct error *err)
{
	strings texts = json_get_byte_list(object, key);
	struct permit permit;

	FOR_EACH (text, texts) {
		TRY(permit_parse(*text, &permit, err));
		permit.anonymous = text_equal(key, "anonymous");
		APPEND(*permits, permit);
	}
	return 0;
}

static int read_credential(const json_t *object, struct order *order, struct error *err)
{
	struct credential credential = { json_get_text(object, "name"),
					 json_get_text(object, "placeholder"),
					 .headers = json_get_byte_list(object, "headers") };
	strings hosts = json_get_byte_list(object, "hosts");
	struct rule rule;

	FOR_EACH (host, hosts) {
		TRY(rule_parse(*host, &rule, err));
		APPEND(credential.hosts, rule);
	}
	TRY(read_permits(object, "permits", &credential.permits, err));
	TRY(read_permits(object, "anonymous", &credential.permits, err));
	APPEND(order->credentials, credential);
	return 0;
}

int order_read(const json_t *object, struct order *order, struct error *err)
{
	size_t index;
	json_t *entry;

	json_array_foreach (json_object_get(object, "sites"), index, entry)
		TRY(read_site(entry, order, err));
	json_array_foreach (json_object_get(object, "secrets"), index, entry)
		TRY(read_credential(entry, order, err));
	return 0;
}

void order_take_value(struct order *order, struct credential *credential, const char *value)
{
	credential->value = pool_copy(value);
	disguises_add_forms(&order->disguises, slice_of(value), slice_of(credential->placeholder));
}
