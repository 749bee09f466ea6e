/* cordon policy: the policy that a run here would have, and where each setting comes from. */
#include "cli/commands.h"
#include "cli/provenance.h"

struct settings {
	struct policy_parser parser;
	bool json;
};

static const struct option options[] = {
	{ "json", NULL, "print JSON", option_set_switch, offsetof(struct settings, json) },
	{ 0 },
};

static int policy_main(const char *const *words, struct error *err)
{
	struct settings settings = { parser_defaults() };
	const struct policy *policy = &settings.parser.policy;

	provenance_begin();
	TRY(subcommand_parse(&subcommand_policy, &settings, words, NULL, err));
	TRY(policy_check(&settings.parser, err));

	json_auto_t *report = json_pack("{so so ss}", "settings", provenance_of(policy, false),
					"policy", json_texts(policy_describe(policy).items),
					"policy_rev", policy_revision(policy));

	if (settings.json) {
		json_print(report);
		return 0;
	}
	provenance_print(json_object_get(report, "settings"));
	printf("# policy_rev %s\n", policy_revision(policy));
	return 0;
}

const struct subcommand subcommand_policy = {
	"policy",
	"[--json] [OPTIONS OF cordon run]",
	"Show the policy that a run would have, and where each line comes from",
	options,
	policy_main,
	policy_options,
};
