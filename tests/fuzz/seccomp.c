/* A profile in Docker's format, all the way to a filter. */
#include "tests/fuzz/fuzz.h"

#include "policy/plan/profile.h"
#include "policy/plan/profile_rules.h"

#include <linux/filter.h>

static void check_rule(const struct profile_rule *rule)
{
	unsigned seen = 0;

	assert(rule->call && rule->condition_count <= PROFILE_ARGUMENTS);
	for (unsigned i = 0; i < rule->condition_count; i++) {
		unsigned argument = rule->conditions[i].arg;

		assert(argument < PROFILE_ARGUMENTS && !(seen >> argument & 1));
		seen |= 1U << argument;
	}
}

static void fuzz(struct slice input)
{
	const struct syscall_policy profile = { "profile.json", text_of(input) };
	const size_t instruction = sizeof(struct sock_filter);
	struct profile_rules rules;
	struct profile program;
	struct error err;

	if (profile_rules_read(profile.text, (struct profile_machine){ "arm64", "6.1.0-13" },
			       &rules, &err) == 0)
		FOR_EACH (rule, rules.rules)
			check_rule(rule);
	if (!check_result(profile_compile(&profile, &program, &err), &err))
		return;
	/* Never NULL, which stands for no filter. */
	assert(program.program && program.size && program.size % instruction == 0 &&
	       program.size / instruction <= BPF_MAXINSNS);
}
