#include "policy/group.h"

#include "base/text.h"

#define GROUP_FORM "write NAME=HOST,HOST, as in docs=docs.example.com,*.cdn.example.com"

/*
 * What the vendors say that their clients need, with the hosts that downloads are redirected to.
 * Left out are telemetry, and storage hosts that any customer of a cloud can be reached through.
 */
static const struct {
	const char *name;
	const char *hosts;
} built_in[] = {
	{ "anthropic",
	  "api.anthropic.com claude.ai claude.com platform.claude.com downloads.claude.ai" },
	{ "github", "github.com api.github.com uploads.github.com codeload.github.com "
		    "raw.githubusercontent.com objects.githubusercontent.com "
		    "objects-origin.githubusercontent.com release-assets.githubusercontent.com "
		    "github-releases.githubusercontent.com github-cloud.githubusercontent.com "
		    "github-cloud.s3.amazonaws.com" },
	{ "openai", "api.openai.com auth.openai.com chatgpt.com *.oaiusercontent.com" },
};

static int expand_each(group_members defined, const char *list, rule_list *rules, struct error *err)
{
	FOR_EACH (item, text_words(list))
		if (group_expand(defined, *item, rules, err) < 0)
			return fail_within(err, "'%.300s'", *item);
	return 0;
}

strings group_names(void)
{
	strings names = { 0 };

	for (size_t i = 0; i < COUNT(built_in); i++)
		APPEND(names, pool_format("@%s", built_in[i].name));
	return names;
}

static int fail_unknown(group_members defined, struct error *err)
{
	strings names = group_names();

	FOR_EACH (member, defined)
		APPEND(names, pool_format("@%s", member->group));
	strings_sort_unique(&names);
	return fail(err,
		    "there is no such group; there are %.1000s, and --group NAME=HOST,HOST "
		    "defines one for the options that follow it",
		    text_join(names, ", "));
}

int group_expand(group_members defined, const char *text, rule_list *rules, struct error *err)
{
	size_t before = rules->count;
	struct rule rule;

	if (before >= RULES_MOST)
		return fail(err, "a policy can have at most %d rules", RULES_MOST);
	if (text[0] != '@') {
		TRY(rule_parse(text, &rule, err));
		APPEND(*rules, rule);
		return 0;
	}
	if (strchr(text, ':'))
		return fail(err, "a group takes no port; name the host, as in github.com:22");
	for (size_t i = 0; i < COUNT(built_in); i++)
		if (strcasecmp(built_in[i].name, text + 1) == 0)
			TRY(expand_each(defined, built_in[i].hosts, rules, err));
	FOR_EACH (member, defined)
		if (strcasecmp(member->group, text + 1) == 0)
			APPEND(*rules, member->rule);
	return rules->count > before ? 0 : fail_unknown(defined, err);
}

int group_parse(group_members defined, const char *text, const char **name, rule_list *rules,
		struct error *err)
{
	const char *start = text + (text[0] == '@');
	const char *equals = strchr(start, '=');

	*name = text_trim(pool_slice(start, equals ? (size_t)(equals - start) : 0));
	if (!equals || !text_made_of(*name, TEXT_ALPHANUMERIC "._-"))
		return fail(err, GROUP_FORM);
	TRY(expand_each(defined, equals + 1, rules, err));
	return rules->count ? 0 : fail(err, "it has no host; " GROUP_FORM);
}
