#include "tests/fuzz/fuzz.h"

#include "policy/group.h"
#include "policy/upstream.h"

static void fuzz(struct slice input)
{
	const char *text = pool_slice(input.bytes, input.size);
	struct upstream upstream = { 0 };
	rule_list rules = { 0 };
	const char *name;
	struct rule rule;
	struct rule again;
	struct pin pin;

	pin_parse(text, &pin, IGNORED);
	upstream_name(&upstream, text, IGNORED);
	upstream_exempt(&upstream, text, IGNORED);
	group_parse((group_members){ 0 }, text, &name, &rules, IGNORED);
	if (rule_parse(text, &rule, IGNORED) < 0)
		return;

	/* The normal spelling, which is logged and read back, is the same rule. */
	int result = rule_parse(rule.text, &again, IGNORED);

	assert(result == 0 && text_equal(again.text, rule.text) && again.kind == rule.kind &&
	       again.port == rule.port && again.prefix == rule.prefix);
	assert(rule_matches_host(&rule, &rule.host) == (rule.kind != RULE_SUFFIX));
}
