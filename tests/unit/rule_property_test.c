/* The decision on random rules and hosts, against a model that knows only labels and bits. */
#include "tests/unit/unit.h"

#include "helpers/proxy/decision.h"

#include <stdlib.h>

enum { ROUNDS = 20000, RULES_A_ROUND = 4, LABELS_MOST = 3 };

/* Few, and alike, so that near misses are common. */
static const char *const labels[] = { "a", "b", "ab", "a-b" };
static const uint16_t ports[] = { 0, 22, 80, 443 };

struct model {
	int labels[LABELS_MOST]; /* from the last to the first */
	int count;		 /* 0 for an address */
	uint32_t address;
	int prefix;
	bool wild;
	uint16_t port;
};

static unsigned short seed[3] = { 1, 2, 3 };

static int pick(int count)
{
	return (int)(nrand48(seed) % count);
}

static struct model any_model(bool as_rule)
{
	struct model model = { .count = pick(LABELS_MOST + 1) };

	for (int i = 0; i < model.count; i++)
		model.labels[i] = pick(COUNT(labels));
	model.address = 0xc0000200U ^ (uint32_t)pick(4) << pick(24);
	model.prefix = as_rule ? pick(33) : 32;
	model.wild = as_rule && pick(2);
	model.port = as_rule ? ports[pick(4)] : ports[1 + pick(3)];
	return model;
}

static const char *spell_name(const struct model *model)
{
	char *text = pool_format("%s", pick(2) ? "." : "");

	for (int i = 0; i < model->count; i++)
		text = pool_format("%s%s%s", labels[model->labels[i]], i ? "." : "", text);
	text[0] = (char)(pick(2) ? text[0] : text[0] - 'a' + 'A');
	return text;
}

static const char *spell_address(uint32_t address, int style)
{
	if (style == 1)
		return pool_format("%u", address);
	if (style == 2)
		return pool_format("0x%x.0%o", address >> 24, address & 0xffffff);
	if (style == 3)
		return pool_format("[::ffff:%x:%x]", address >> 16, address & 0xffff);
	return pool_format("%u.%u.%u.%u", address >> 24, address >> 16 & 255, address >> 8 & 255,
			   address & 255);
}

static struct rule rule_like(const struct model *model)
{
	const char *host =
		model->count
			? pool_format("%s%s", model->wild ? "*." : "", spell_name(model))
			: pool_format("%s/%d", spell_address(model->address, 0), model->prefix);

	return rule_of(model->port ? pool_format("%s:%u", host, model->port) : host);
}

static bool model_matches(const struct model *rule, const struct model *host, bool denies)
{
	if (rule->port ? rule->port != host->port : !denies && host->port == 22)
		return false;
	if (!rule->count || !host->count)
		return rule->count == host->count &&
		       (uint64_t)(rule->address ^ host->address) >> (32 - rule->prefix) == 0;
	return (rule->wild ? host->count > rule->count : host->count == rule->count) &&
	       memcmp(rule->labels, host->labels, (size_t)rule->count * sizeof(int)) == 0;
}

static enum reason play_a_round(void)
{
	struct egress_rules rules = { .report = pick(4) == 0 };
	struct model asked = any_model(false);
	const char *spelled =
		asked.count ? spell_name(&asked) : spell_address(asked.address, pick(4));
	enum reason expected = rules.report ? REASON_REPORTED : REASON_NOT_ALLOWED;
	struct host host;

	for (int i = 0; i < RULES_A_ROUND; i++) {
		struct model rule = any_model(true);
		bool denies = pick(3) == 0;
		rule_list *list = denies ? &rules.deny : &rules.allow;

		APPEND(*list, rule_like(&rule));
		if (model_matches(&rule, &asked, denies) && expected != REASON_DENY_RULE)
			expected = denies ? REASON_DENY_RULE : REASON_ALLOW_RULE;
	}
	assert_true(host_parse(spelled, strlen(spelled), &host));
	if (decide_host(&rules, &host, asked.port).reason != expected)
		fail_msg("%s:%u should have got %s", spelled, asked.port, reason_name(expected));
	/* Whatever may be connected to can be looked up first. */
	assert_true(!reason_permits(expected) ||
		    reason_permits(decide_host(&rules, &host, 0).reason));
	return expected;
}

TEST(random_rules_decide_as_the_model_does)
{
	int seen[REASON_COUNT] = { 0 };

	for (int round = 0; round < ROUNDS; round++)
		seen[play_a_round()]++;
	assert_true(seen[REASON_ALLOW_RULE] > 500 && seen[REASON_DENY_RULE] > 500 &&
		    seen[REASON_REPORTED] > 500 && seen[REASON_NOT_ALLOWED] > 500);
}
