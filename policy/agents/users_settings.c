#include "policy/agents/users_settings.h"

#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/writable.h"
#include "policy/agents/document.h"

const char *users_path(const struct agent *agent, const char *path)
{
	const char *moved = agent->moved_by ? getenv(agent->moved_by) : NULL;
	const char *settings = getenv("XDG_CONFIG_HOME");

	if (moved && moved[0] == '/' && path_within(path, agent->folder))
		return path_moved(path, agent->folder, path_tidy(moved, "/"));
	if (settings && settings[0] == '/' && path_within(path, ".config"))
		return path_moved(path, ".config", path_tidy(settings, "/"));
	return path_join(caller()->home, path);
}

static void add_base(strings *bases, const json_t *settings, const char *path)
{
	const char *base = json_string_value(document_get(settings, path));
	const char *name = base ? text_after(base, "{env:") : NULL;

	if (name)
		base = getenv(pool_slice(name, strcspn(name, "}")));
	if (base)
		APPEND(*bases, pool_copy(base));
}

static bool says(const json_t *settings, const char *path, const char *text)
{
	return text_same(json_string_value(document_get(settings, path)), text);
}

/* A server gets only the key that the agent would send it: a local model's gets none. */
static strings bases_in(const json_t *settings, const char *key, const char *vendor)
{
	bool is_openais = text_equal(vendor, "openai");
	strings bases = { 0 };

	/* Claude Code */
	if (text_equal(vendor, "anthropic"))
		add_base(&bases, settings, "env/ANTHROPIC_BASE_URL");
	/* Codex */
	if (is_openais)
		add_base(&bases, settings, "openai_base_url");
	FOR_EACH_MEMBER (name, provider, json_object_get(settings, "model_providers"))
		if (says(provider, "env_key", key) ||
		    (is_openais && json_is_true(json_object_get(provider, "requires_openai_auth"))))
			add_base(&bases, provider, "base_url");
	/* opencode */
	FOR_EACH_MEMBER (name, provider, json_object_get(settings, "provider"))
		if (text_equal(name, vendor) ||
		    says(provider, "options/apiKey", pool_format("{env:%s}", key)))
			add_base(&bases, provider, "options/baseURL");
	return bases;
}

static strings bases_in_file(const struct policy *policy, const char *path, const char *key,
			     const char *vendor)
{
	const char *real = path_resolve(path);

	if (!real || path_within_any(path, policy->hidden) || path_within_any(real, policy->hidden))
		return (strings){ 0 };

	char *text = read_file(AT_FDCWD, real, MIB(2), NULL);
	json_auto_t *settings = text ? document_parse(path, text, IGNORED) : NULL;
	strings bases = bases_in(settings, key, vendor);

	if (!bases.count || !writable_reason(path))
		return bases;
	say("%s does not go to the base URL in %s, which a task could have written, as in a "
	    "checkout; if that is your server, export it too",
	    key, path);
	return (strings){ 0 };
}

strings users_bases(const struct policy *policy, const char *key, const char *vendor)
{
	strings bases = { 0 };

	FOR_EACH (name, policy->profiles) {
		const struct agent *agent = agent_named(*name);
		const struct agent_document *first = &agent->documents[0];

		FOR_EACH (path, text_pieces(first->sources ?: first->path, ' '))
			strings_extend(
				&bases,
				bases_in_file(policy, users_path(agent, *path), key, vendor).items);
	}
	return bases;
}
