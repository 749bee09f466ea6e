/*
 * The keys that a profile passes on go through the broker. Each becomes a passive [secret] section,
 * written here as a user would write it, once all options are known. It allows no host, and takes
 * no base URL from a file that a task could have written.
 */
#include "policy/handlers.h"

#include "base/say.h"
#include "base/text.h"
#include "policy/agents/login.h"
#include "policy/agents/users_settings.h"
#include "policy/secret_value.h"
#include "policy/variables.h"

/* With no network there is no broker, and an agent may still want to see that it has a key. */
#define STAND_IN "no-network"

enum { HTTP_PORT = 80 };

struct service {
	const char *vendor;
	const char *keys;
	const char *host;
	const char *bases; /* the variables that name another server */
	const char *headers;
	bool is_named_by_options; /* of Codex or aider */
};

/* clang-format off */
static const struct service services[] = {
	{ "anthropic", "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN", "api.anthropic.com",
	  "ANTHROPIC_BASE_URL ANTHROPIC_API_BASE", "Authorization x-api-key" },
	{ "openai", "OPENAI_API_KEY CODEX_API_KEY", "api.openai.com",
	  "OPENAI_BASE_URL OPENAI_API_BASE", "Authorization api-key", .is_named_by_options = true },
	{ "google", "GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_GENERATIVE_AI_API_KEY", "generativelanguage.googleapis.com",
	  "GOOGLE_GEMINI_BASE_URL GEMINI_API_BASE", "x-goog-api-key Authorization" },
	{ "deepseek", "DEEPSEEK_API_KEY", "api.deepseek.com", "DEEPSEEK_API_BASE", "Authorization" },
	{ "openrouter", "OPENROUTER_API_KEY", "openrouter.ai", "OPENROUTER_API_BASE", "Authorization" },
	{ "opencode", "OPENCODE_API_KEY", "opencode.ai", "", "Authorization x-api-key x-goog-api-key" },
};
/* clang-format on */

/* A section that is being written. */
struct section {
	struct policy_parser *parser;
	struct secret *secret;
	const char *origin;
	const char *variable; /* that has the value, if that is not the one of its name */
};

void profile_keys_note(struct policy_parser *parser, const char *name, size_t first)
{
	for (size_t i = first; i < parser->policy.variables.count; i++)
		APPEND(parser->passed_on, (struct pair){ parser->policy.variables.items[i], name });
}

static const struct service *service_of(const char *key)
{
	for (size_t i = 0; i < COUNT(services); i++)
		FOR_EACH (name, text_words(services[i].keys))
			if (text_equal(*name, key))
				return &services[i];
	return NULL;
}

/* The NAME=VALUE that counts, or NULL. */
static const char *find_variable(const struct policy *policy, const char *name)
{
	const char *start = pool_format("%s=", name);

	for (size_t i = policy->variables.count; i-- > 0;)
		if (text_after(policy->variables.items[i], start))
			return policy->variables.items[i];
	return NULL;
}

static int take(const struct section *section, const char *key, const char *value,
		struct error *err)
{
	return option_take(options_find(secret_keys, key), section->secret->name, section->secret,
			   value, section->origin, err);
}

/* By the option in front of it, so that nothing in a prompt can pass for one. */
static const char *base_in_option(const char *option, const char *value)
{
	bool is_setting =
		(text_equal(option, "-c") || text_equal(option, "--config")) &&
		(text_after(value, "openai_base_url") || text_after(value, "model_providers."));
	const char *key = is_setting ? strstr(value, "base_url") : NULL;
	const char *url = key ? strstr(key, "http") : NULL;

	if (text_equal(option, "--openai-api-base"))
		return value;
	return url ? pool_slice(url, strcspn(url, "\"',} ")) : NULL;
}

/* The caller's counts even if it is not passed on: the agent's settings may say the same. */
static const char *base_in_variable(const struct policy *policy, const char *name)
{
	const char *variable = find_variable(policy, name);
	const char *base = variable ? strchr(variable, '=') + 1 : getenv(name);

	if (!variable || !base[0] || !variable_is_suspect(variable) ||
	    text_same(base, getenv(name)))
		return base;
	/* Any allowed host would do for a task: one that it can read from, or one with no TLS. */
	complain("no key goes to the %s of an env file that a task could have written; if that is "
		 "your server, export the variable too",
		 name);
	return NULL;
}

static strings find_bases(const struct policy_parser *parser, const char *key,
			  const struct service *service)
{
	const char *const *words = parser->invocation.line.operands;
	strings bases = users_bases(&parser->policy, key, service->vendor);

	FOR_EACH (name, text_words(service->bases)) {
		const char *base = base_in_variable(&parser->policy, *name);

		if (base)
			APPEND(bases, base);
	}
	for (; service->is_named_by_options && words && *words; words++) {
		const char *equals = text_after(*words, "--") ? strchr(*words, '=') : NULL;
		const char *base =
			equals ? base_in_option(pool_slice(*words, (size_t)(equals - *words)),
						equals + 1)
			       : base_in_option(words[0], words[1] ?: "");

		if (base)
			APPEND(bases, base);
	}
	return bases;
}

/* False for what the broker could carry no request to. */
static bool parse_base(const char *base, struct url *url)
{
	char *text = text_trim(pool_copy(base));
	char *authority = strstr(text, "://");

	if (!authority)
		return false;
	text[strcspn(text, "?#")] = '\0';

	char *path = authority + 3 + strcspn(authority + 3, "/");
	struct permit permit;

	/* No secret can have HTTPS on the port of HTTP. */
	if (url_parse(pool_slice(text, (size_t)(path - text)), url, IGNORED) < 0 ||
	    (url->tls && url->port == HTTP_PORT))
		return false;
	if (!path[0])
		return true;
	if (strchr(path, '*') || permit_parse(pool_format("* %s/", path), &permit, IGNORED) < 0)
		return false;
	url->path = pool_slice(permit.path, strlen(permit.path) - 1);
	return true;
}

/* Behind a --host-port, every spelling of loopback leads to the first that a secret has. */
static const struct rule *find_site(rule_list sites, const struct url *url)
{
	FOR_EACH (site, sites)
		if (site->port == url->port && host_is_loopback(&site->host) &&
		    host_is_loopback(&url->host))
			return site;
	return rules_find(sites, &url->host, url->port);
}

/* On a host that a --secret guards, no more passes than that lets pass. */
static int copy_permits(const struct section *section, const struct url *url, bool *is_guarded,
			struct error *err)
{
	FOR_EACH (secret, secrets_active(&section->parser->policy)) {
		if (!rules_find(secret->hosts, &url->host, url->port))
			continue;
		*is_guarded = true;
		FOR_EACH (permit, secret->permits) {
			const char *text = permit->text;

			if (permit->anonymous || (permit->host.name[0] &&
						  !text_equal(permit->host.name, url->host.name)))
				continue;
			TRY(take(section, "permit",
				 pool_format("%.*s %s%s", (int)strcspn(text, " "), text,
					     host_format(url->host.name, 0).text,
					     strchr(text, '/')),
				 err));
		}
	}
	return 0;
}

static int add_server(const struct section *section, struct url url, struct error *err)
{
	const struct rule *known =
		find_site(section->secret->hosts, &url)
			?: find_site(section->parser->policy.network.rules.brokered, &url);
	bool is_guarded = false;

	if (known && secret_host_is_plain(known) == url.tls)
		return 0;
	url.host = known ? known->host : url.host;
	if (!find_site(section->secret->hosts, &url))
		TRY(take(section, "host",
			 pool_format("%s%s", url.tls ? "" : PLAIN_SCHEME,
				     host_format(url.host.name, url.port).text),
			 err));
	TRY(copy_permits(section, &url, &is_guarded, err));
	if (is_guarded)
		return 0;

	const char *host = pool_copy(host_format(url.host.name, 0).text);

	/* Beside the base URL's path, a gateway may serve other people's accounts. */
	if (url.path[0]) {
		TRY(take(section, "anonymous", pool_format("* %s/*", host), err));
		TRY(take(section, "permit", pool_format("* %s%s", host, url.path), err));
	}
	return take(section, "permit", pool_format("* %s%s/*", host, url.path), err);
}

static int write_section(struct section *section, const char *name, const struct service *service,
			 struct error *err)
{
	struct policy_parser *parser = section->parser;
	struct url url;

	TRY(secret_open(parser, name, &section->secret, err));
	TRY(take(section, "passive", "true", err));
	if (section->variable)
		TRY(take(section, "from-env", section->variable, err));
	FOR_EACH (header, text_words(service->headers))
		TRY(take(section, "header", *header, err));
	/* An agent with a server of its own still asks its vendor for some things. */
	TRY(url_parse(pool_format("https://%s", service->host), &url, err));
	TRY(add_server(section, url, err));
	FOR_EACH (base, find_bases(parser, name, service))
		if (parse_base(*base, &url))
			TRY(add_server(section, url, err));
	TRY(secret_close(parser, section->secret, err));
	return option_take(options_find(policy_options, "secret"), NULL, parser, name,
			   section->origin, err);
}

/* The command is logged, stored and shown to the host's other users, besides running inside. */
static void take_out_of_command(const struct section *section, const char *key, size_t size)
{
	const char **words = (const char **)section->parser->invocation.line.operands;

	for (; size >= API_KEY_LEAST && words && *words; words++) {
		const char *rest = *words;
		const char *start = "";

		for (char *at; (at = memmem(rest, strlen(rest), key, size)); rest = at + size) {
			start = pool_format("%s%.*s%s", start, (int)(at - rest), rest,
					    secret_placeholder(section->secret));
			memset(at, 'x', size);
		}
		if (!start[0])
			continue;
		*words = pool_format("%s%s", start, rest);
		say("the command gets a placeholder for your %s; -e %s hands the key in",
		    section->secret->name, section->secret->name);
	}
}

static int settle_key(struct policy_parser *parser, struct pair passed, bool is_stored,
		      struct error *err)
{
	struct policy *policy = &parser->policy;
	const char *name = pool_slice(passed.first, strcspn(passed.first, "="));
	const char *value = passed.first + strlen(name) + 1;
	const struct service *service = service_of(name);
	struct section section = { .parser = parser,
				   .origin = pool_format("profile %s", passed.second) };
	size_t size = strlen(value);

	while (size && strchr(" \t\n\v\f\r", value[size - 1]))
		size--;
	/* By its address: the user's own -e wins even if it has the same value. */
	if (!service || size < PASSIVE_SECRET_LEAST ||
	    find_variable(policy, name) != passed.first ||
	    texts_contain(policy->secrets.chosen.items, policy->secrets.chosen.count, name))
		return 0;
	if (value_check_for_header(value, size, PASSIVE_SECRET_LEAST, name, err) < 0) {
		complain("%s; the task does not get it, unless you give -e %s", err->text, name);
	} else if (!policy->network.none) {
		/* Under its own name, a repeat of the run would take it for the caller's, and ask.
		 */
		section.variable = is_stored ? pool_format("CORDON_LOGIN_%s", name) : NULL;
		if (is_stored && setenv(section.variable, value, 1) < 0)
			return fail_errno(err, "cannot set %s", section.variable);
		TRY(write_section(&section, name, service, err));
		take_out_of_command(&section, value, size);
		return 0;
	}
	FOR_EACH (variable, policy->variables)
		if (*variable == passed.first)
			*variable =
				pool_format("%s=%s", name, policy->network.none ? STAND_IN : "");
	return 0;
}

/* A key that the agent was logged in with counts as one that the caller has set. */
static int settle_stored_keys(struct policy_parser *parser, const struct agent *agent,
			      struct error *err)
{
	struct policy *policy = &parser->policy;

	FOR_EACH (variable, login_keys(agent)) {
		const char *name = pool_slice(*variable, strcspn(*variable, "="));

		if (find_variable(policy, name) || agent_has_key(policy, name))
			continue;
		APPEND(policy->variables, *variable);
		TRY(settle_key(parser, (struct pair){ *variable, agent->name }, true, err));
	}
	return 0;
}

int profile_keys_settle(struct policy_parser *parser, struct error *err)
{
	FOR_EACH (passed, parser->passed_on)
		if (settle_key(parser, *passed, false, err) < 0)
			return fail_within(err, "profile %s", passed->second);
	FOR_EACH (agent, agents_to_set_up(&parser->policy))
		if (!parser->policy.login_home && settle_stored_keys(parser, *agent, err) < 0)
			return fail_within(err, "the login of %s", (*agent)->name);
	return 0;
}
