/* The options for the task's tools: named caches, and profiles. */
#include "base/text.h"
#include "policy/handlers.h"

enum { CACHES_MOST = 50 };

/* A profile is the values of three options, each a list of words, and an agent (agents/). */
struct profile {
	const char *name;
	const char *cache;
	const char *allow;
	const char *env;
};

/*
 * The variables are the agent's keys, its choice of server and model, and switches for updates and
 * telemetry, which would only be refused. Gemini's hosts are no group, as a new built-in one
 * would widen every policy that has a group of that name.
 */
static const struct profile profiles[] = {
	{ "aider", "aider-state",
	  "api.anthropic.com api.openai.com generativelanguage.googleapis.com api.deepseek.com "
	  "openrouter.ai",
	  "ANTHROPIC_API_KEY OPENAI_API_KEY OPENAI_API_BASE GEMINI_API_KEY DEEPSEEK_API_KEY "
	  "OPENROUTER_API_KEY AIDER_MODEL AIDER_CHECK_UPDATE=false AIDER_ANALYTICS=false" },
	{ "claude", "", "@anthropic",
	  "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN ANTHROPIC_BASE_URL "
	  "ANTHROPIC_MODEL CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1" },
	{ "codex", "", "@openai", "OPENAI_API_KEY CODEX_API_KEY" },
	{ "gemini", "",
	  "generativelanguage.googleapis.com cloudcode-pa.googleapis.com oauth2.googleapis.com",
	  "GEMINI_API_KEY GOOGLE_CLOUD_PROJECT GOOGLE_GEMINI_BASE_URL GEMINI_MODEL "
	  "NO_BROWSER=true" },
	{ "opencode", "",
	  "opencode.ai models.opencode.ai models.dev api.anthropic.com @openai "
	  "generativelanguage.googleapis.com api.deepseek.com openrouter.ai",
	  "OPENCODE_API_KEY ANTHROPIC_API_KEY ANTHROPIC_BASE_URL OPENAI_API_KEY OPENAI_BASE_URL "
	  "GEMINI_API_KEY GOOGLE_GENERATIVE_AI_API_KEY DEEPSEEK_API_KEY OPENROUTER_API_KEY" },
};

int tool_take_cache(struct option_target to, const char *value, struct error *err)
{
	struct policy *policy = &to.parser->policy;
	struct cache cache;

	TRY(cache_parse(value, &cache, err));
	FOR_EACH (earlier, policy->caches) {
		if (text_equal(cache_text(earlier), cache_text(&cache)))
			return 0;
		if (text_equal(earlier->name, cache.name) || caches_overlap(earlier, &cache))
			return fail(err,
				    "its name or its folder is taken by the cache %s; drop one",
				    cache_text(earlier));
	}
	TRY(policy_check_room(policy->caches.count, CACHES_MOST, "caches", err));
	APPEND(policy->caches, cache);
	return 0;
}

static bool has_variable(const struct policy_parser *parser, const char *variable)
{
	const char *start = pool_format("%.*s=", (int)strcspn(variable, "="), variable);

	FOR_EACH (present, parser->policy.variables)
		if (text_after(*present, start))
			return true;
	return false;
}

static int take_each(struct policy_parser *parser, const struct profile *profile, const char *key,
		     const char *list, struct error *err)
{
	const struct option *option = options_find(policy_options, key);

	FOR_EACH (value, text_words(list)) {
		/* The user's value counts, wherever it stands: it may be there to withhold a key.
		 */
		if (text_equal(key, "env") && has_variable(parser, *value))
			continue;
		if (option_take(option, NULL, parser, *value,
				pool_format("profile %s", profile->name), err) < 0)
			return fail_within(err, "%s = %s", key, *value);
	}
	return 0;
}

static int take_profile(struct policy_parser *parser, const struct profile *profile,
			struct error *err)
{
	if (texts_contain(parser->policy.profiles.items, parser->policy.profiles.count,
			  profile->name))
		return 0;
	APPEND(parser->policy.profiles, profile->name);
	TRY(take_each(parser, profile, "cache", profile->cache, err));
	TRY(take_each(parser, profile, "allow", profile->allow, err));

	size_t first = parser->policy.variables.count;

	TRY(take_each(parser, profile, "env", profile->env, err));
	profile_keys_note(parser, profile->name, first);
	return 0;
}

strings tool_profile_names(void)
{
	strings names = { 0 };

	for (size_t i = 0; i < COUNT(profiles); i++)
		APPEND(names, profiles[i].name);
	return names;
}

int tool_take_profile(struct option_target to, const char *value, struct error *err)
{
	for (size_t i = 0; i < COUNT(profiles); i++)
		if (strcasecmp(profiles[i].name, value) == 0)
			return take_profile(to.parser, &profiles[i], err);
	return fail(err, "there is no such profile; there are %s",
		    text_join(tool_profile_names(), ", "));
}

const char *tool_print_cache(const void *value)
{
	return cache_text(value);
}

bool tool_is_agents_variable(const char *variable)
{
	const char *name = pool_slice(variable, strcspn(variable, "="));

	for (size_t i = 0; i < COUNT(profiles); i++)
		FOR_EACH (word, text_words(profiles[i].env))
			if (text_equal(name, pool_slice(*word, strcspn(*word, "="))))
				return true;
	return false;
}
