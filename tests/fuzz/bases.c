/* A base URL on the first line, and the words of an agent's command on the others. */
#include "tests/fuzz/fuzz.h"

#include "policy/handlers.h"

/* Whatever they are, the run starts, its key is brokered, and no host is allowed for them. */
static void fuzz(struct slice input)
{
	struct policy_parser parser = parser_defaults();
	struct policy_parser again = parser_defaults();
	strings lines = text_lines(text_of(input));

	if (!lines.count || lines.count >= BROKERED_HOSTS_MOST)
		return;
	APPEND(parser.policy.variables, pool_format("OPENAI_BASE_URL=%s", lines.items[0]));
	APPEND(parser.policy.variables, "OPENAI_API_KEY=a-key-of-some-length");
	profile_keys_note(&parser, "codex", 1);
	parser.invocation.line.operands = lines.items + 1;
	assert(policy_check(&parser, IGNORED) == 0 && parser.policy.secrets.chosen.count == 1);
	assert(!network_policy_in_effect(&parser.policy).rules.allow.count);
	assert(policy_restore(&again, policy_describe(&parser.policy), IGNORED) == 0);
}
