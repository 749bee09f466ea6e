#include "tests/unit/unit.h"

#include "helpers/proxy/decision.h"

/* Rules as words: "+rule" allows, "-rule" denies. */
static struct egress_rules rules_of(const char *text)
{
	strings words = text_words(text);
	struct egress_rules rules = { 0 };

	FOR_EACH (word, words) {
		rule_list *list = **word == '+' ? &rules.allow : &rules.deny;

		APPEND(*list, rule_of(*word + 1));
	}
	return rules;
}

static struct host host_of(const char *text)
{
	struct host host;

	if (!host_parse(text, strlen(text), &host))
		fail_msg("'%s' was not taken for a host", text);
	return host;
}

static enum reason for_host(const char *rules_text, const char *name, uint16_t port)
{
	struct egress_rules rules = rules_of(rules_text);
	struct host host = host_of(name);

	return decide_host(&rules, &host, port).reason;
}

/* Each of the addresses is where `name` leads, or is asked for itself if that is NULL. */
static void assert_led_to(const char *name, struct egress_rules rules, const char *addresses,
			  enum provenance provenance, enum reason reason)
{
	strings list = text_words(addresses);

	FOR_EACH (text, list) {
		struct host asked = host_of(name ?: *text);
		struct host found = host_of(*text);

		if (decide_address(&rules, &asked, &found.address, provenance, 443).reason !=
		    reason)
			fail_msg("%s should have got %s", *text, reason_name(reason));
	}
}

static void assert_addresses(const char *rules, const char *addresses, enum provenance provenance,
			     enum reason reason)
{
	assert_led_to(NULL, rules_of(rules), addresses, provenance, reason);
}

TEST(every_spelling_of_a_host_has_one_normal_form)
{
	static const char *const same[][2] = {
		{ "Example.COM.", "example.com" },
		{ "2130706433", "127.0.0.1" },
		{ "0177.0.0.1", "127.0.0.1" },
		{ "0X7F.1", "127.0.0.1" },
		{ "127.0.0.1.", "127.0.0.1" },
		{ "[::FFFF:7f00:1]", "127.0.0.1" },
		{ "[0:0::1]", "::1" },
		{ "1.example", "1.example" },
	};

	for (size_t i = 0; i < COUNT(same); i++)
		assert_string_equal(host_of(same[i][0]).name, same[i][1]);
}

TEST(what_is_no_host_is_refused)
{
	static const char *const bad[] = { "",	   ".",		 "a..b",      ".a",
					   "a b",  "a\rb",	 "a\nb",      "a%2eb",
					   "a@b",  "a/b",	 "[a.test]",  "[127.0.0.1]",
					   "[::1", "fe80::1%lo", "1.2.3.4.5", "256.1.1.1",
					   "a.1",  "0x",	 "é.test",    "a.test.." };
	const char *label = pool_format("a%062d", 0);
	struct host host;

	for (size_t i = 0; i < COUNT(bad); i++)
		if (host_parse(bad[i], strlen(bad[i]), &host))
			fail_msg("'%s' was taken for a host", bad[i]);
	assert_false(host_parse("a.test\0.b.test", 14, &host));
	assert_false(host_parse(pool_format("%s0", label), 64, &host));

	const char *long_name = pool_format("%s.%s.%s.%s", label, label, label, label);

	assert_true(host_parse(long_name, 253, &host));
	assert_false(host_parse(long_name, 254, &host));
}

TEST(rules_have_a_normal_spelling)
{
	static const char *const same[][2] = {
		{ "A.Test.:8080", "a.test:8080" },
		{ "*.A.test", "*.a.test" },
		{ "::1", "[::1]" },
		{ "[::1]:22", "[::1]:22" },
		{ "10.0.0.0/8:22", "10.0.0.0/8:22" },
		{ "fc00::/7", "[fc00::]/7" },
		{ "[fc00::]/7:22", "[fc00::]/7:22" },
	};

	for (size_t i = 0; i < COUNT(same); i++)
		assert_string_equal(rule_of(same[i][0]).text, same[i][1]);
}

TEST(malformed_rules_are_refused)
{
	static const char *const bad[] = { "",
					   "*",
					   "*.",
					   "a.*.test",
					   "*a.test",
					   "a.test:",
					   "a.test:0",
					   "a.test:65536",
					   "a.test:http",
					   "https://a.test",
					   "a.test/path",
					   "10.0.0.0/33",
					   "10/8",
					   "8080",
					   "010.0.0.1",
					   "*.1.2.3.4",
					   ":80",
					   "a.test,b.test",
					   "[::1]x:80" };
	struct rule rule;

	for (size_t i = 0; i < COUNT(bad); i++)
		if (rule_parse(bad[i], &rule, IGNORED) == 0)
			fail_msg("'%s' was taken for a rule", bad[i]);
}

TEST(an_empty_allowlist_allows_nothing)
{
	assert_int_equal(for_host("", "a.test", 443), REASON_NOT_ALLOWED);
	assert_int_equal(for_host("-b.test", "a.test", 443), REASON_NOT_ALLOWED);
}

TEST(a_wildcard_stops_at_the_edge_of_a_label)
{
	assert_int_equal(for_host("+*.a.test", "x.a.test", 443), REASON_ALLOW_RULE);
	assert_int_equal(for_host("+*.a.test", "y.x.A.test.", 443), REASON_ALLOW_RULE);
	assert_int_equal(for_host("+*.a.test", "xa.test", 443), REASON_NOT_ALLOWED);
	assert_int_equal(for_host("+*.a.test", "a.test", 443), REASON_NOT_ALLOWED);
	assert_int_equal(for_host("+a.test", "x.a.test", 443), REASON_NOT_ALLOWED);
}

TEST(allow_means_the_web_ports_and_deny_means_all)
{
	assert_int_equal(for_host("+a.test", "a.test", 80), REASON_ALLOW_RULE);
	assert_int_equal(for_host("+a.test", "a.test", 22), REASON_NOT_ALLOWED);
	assert_int_equal(for_host("+a.test:22", "a.test", 443), REASON_NOT_ALLOWED);
	assert_int_equal(for_host("+a.test:22 -a.test", "a.test", 22), REASON_DENY_RULE);
	assert_int_equal(for_host("+a.test -a.test:80", "a.test", 443), REASON_ALLOW_RULE);
}

TEST(a_range_ends_at_its_prefix)
{
	assert_int_equal(for_host("+192.0.2.128/25", "192.0.2.128", 443), REASON_ALLOW_RULE);
	assert_int_equal(for_host("+192.0.2.128/25", "192.0.2.127", 443), REASON_NOT_ALLOWED);
	assert_int_equal(for_host("+0.0.0.0/0", "2001:db8::1", 443), REASON_NOT_ALLOWED);
	assert_int_equal(for_host("+0.0.0.0/0", "a.test", 443), REASON_NOT_ALLOWED);
}

TEST(the_guard_refuses_each_special_range_up_to_its_edges)
{
	const char *guarded =
		"0.0.0.0 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.255.0.1 "
		"168.63.129.16 169.254.169.254 172.16.0.0 172.31.255.255 192.0.0.192 192.168.1.1 "
		"198.19.255.255 224.0.0.1 255.255.255.255 "
		":: ::1 ::ffff:10.0.0.1 ::10.0.0.1 ::ffff:0:a00:1 64:ff9b::a00:1 64:ff9b:1::1 "
		"2002:a00:1:: 2001::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1 100::1 5f00::1";
	const char *public = "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 "
			     "172.32.0.0 198.20.0.0 223.255.255.255 2001:db8::1 2600::1";

	assert_addresses("+0.0.0.0/0 +::/0", guarded, ADDRESS_FOUND, REASON_ADDRESS_GUARD);
	assert_addresses("", public, ADDRESS_FOUND, REASON_ALLOW_RULE);
}

TEST(only_naming_or_pinning_an_address_lifts_the_guard)
{
	assert_addresses("+10.1.2.3", "10.1.2.3", ADDRESS_FOUND, REASON_ALLOW_RULE);
	assert_addresses("+10.0.0.0/8", "10.1.2.3", ADDRESS_FOUND, REASON_ALLOW_RULE);
	assert_addresses("", "10.1.2.3", ADDRESS_PINNED, REASON_ALLOW_RULE);
	assert_addresses("+10.1.2.3:22", "10.1.2.3", ADDRESS_FOUND, REASON_ADDRESS_GUARD);
	assert_addresses("+192.0.2.0/24", "192.0.2.1", ADDRESS_OWN, REASON_ADDRESS_GUARD);
	assert_addresses("+192.0.2.1", "192.0.2.1", ADDRESS_OWN, REASON_ALLOW_RULE);
}

TEST(a_denied_address_is_denied_under_any_name)
{
	assert_addresses("-192.0.2.0/24", "192.0.2.1", ADDRESS_FOUND, REASON_DENY_RULE);
	assert_addresses("-192.0.2.0/24", "192.0.2.1", ADDRESS_PINNED, REASON_DENY_RULE);
}

static void assert_name_at(const char *rules_text, const char *addresses,
			   enum provenance provenance, enum reason reason)
{
	struct egress_rules rules = rules_of(rules_text);

	FOR_EACH (rule, rules.allow)
		rule->may_be_private = true;
	assert_led_to("db.test", rules, addresses, provenance, reason);
}

TEST(a_private_name_may_lead_to_a_private_network_and_to_no_service_of_the_machine)
{
	const char *private = "10.1.2.3 192.168.0.1 100.64.0.1 fd12::1";
	const char *guarded = "127.0.0.1 169.254.169.254 100.100.100.200 168.63.129.16 "
			      "fd00:ec2::254 fd20:ce::254 ::1 0.0.0.0 64:ff9b::a00:1";

	assert_name_at("+db.test", private, ADDRESS_FOUND, REASON_ALLOW_RULE);
	assert_name_at("+db.test", private, ADDRESS_OWN, REASON_ADDRESS_GUARD);
	assert_name_at("+db.test:22 +other.test +0.0.0.0/0", private, ADDRESS_FOUND,
		       REASON_ADDRESS_GUARD);
	assert_name_at("+db.test", guarded, ADDRESS_FOUND, REASON_ADDRESS_GUARD);
	assert_name_at("+db.test -10.0.0.0/8", "10.1.2.3", ADDRESS_FOUND, REASON_DENY_RULE);
}

TEST(a_name_may_be_looked_up_if_any_port_of_it_is_permitted)
{
	assert_int_equal(for_host("+a.test:22", "a.test", 0), REASON_ALLOW_RULE);
	assert_int_equal(for_host("+a.test -a.test:80", "a.test", 0), REASON_ALLOW_RULE);
	assert_int_equal(for_host("+a.test -*.test", "a.test", 0), REASON_DENY_RULE);
	assert_int_equal(for_host("+a.test", "b.test", 0), REASON_NOT_ALLOWED);
}
