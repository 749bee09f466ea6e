/* A policy file. Beside it are a folder "src" and a file "vars". */
#include "tests/fuzz/fuzz.h"

#include "common/patterns.h"
#include "policy/parser.h"

#include <sys/stat.h>

static strings restorable_lines(const struct policy *policy)
{
	strings all = policy_describe(policy);
	strings lines = { 0 };

	FOR_EACH (line, all)
		if (!name_matches(pool_slice(*line, strcspn(*line, " ")), "env profile seccomp"))
			APPEND(lines, *line);
	return lines;
}

/* `cordon resume` probes the walls of a policy that it has only the description of. */
static void check_description(const struct policy *policy)
{
	struct policy_parser again = parser_defaults();

	assert(policy_restore(&again, policy_describe(policy), IGNORED) == 0);
	assert(text_equal(text_join(restorable_lines(policy), "\n"),
			  text_join(restorable_lines(&again.policy), "\n")));
}

static void check_secret(const struct secret *secret)
{
	assert(text_made_of(secret->name, TEXT_ALPHANUMERIC "_"));
	assert(!!secret->variable + !!secret->file + !!secret->mint == 1);
	assert((secret->delivery == DELIVER_BROKER) == (secret->hosts.count > 0));
	FOR_EACH (rule, secret->hosts)
		assert(rule->kind != RULE_SUFFIX && rule->port &&
		       (rule->port != 80 || secret_host_is_plain(rule)));
}

static void fuzz(struct slice input)
{
	struct policy_parser parser = parser_defaults();
	const char *file = path_join(scratch.path, "policy.ini");
	struct error err;

	mkdirat(scratch.folder, "src", 0700);
	scratch_file("vars", slice_of("A=1\n"));
	parser.layer = input.size % 2 ? LAYER_FLAGS : LAYER_REPOSITORY;
	if (!check_result(policy_take_text(&parser, file, text_of(input), &err), &err)) {
		assert(text_after(err.text, pool_format("%s:", file)));
		return;
	}
	FOR_EACH (secret, parser.policy.secrets.defined)
		check_secret(secret);
	if (check_result(policy_check(&parser, &err), &err))
		check_description(&parser.policy);
}
