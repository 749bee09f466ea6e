#include "policy/agents/tokens.h"

#include "base/text.h"
#include "common/patterns.h"

#include <ctype.h>

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define TOKEN_CHARACTERS TEXT_ALPHANUMERIC "_-."
#define SECRET_NAMES                                                                           \
	"*key *keys *token *tokens *secret* *pass *passw* *passphrase *pwd *[-_]pat pat *pin " \
	"*auth *authorization *credential* *cookie* *signature sig"

enum { RANDOM_LEAST = 20, TAIL_LEAST = 16, UUID_LENGTH = 36, WORD_MOST = 12, NUMBER_MOST = 7 };

static const char *const token_starts[] = {
	"sk-",	 "sk_live_", "rk_live_", "ghp_", "gho_", "ghu_", "ghs_",     "ghr_",
	"xoxb-", "xoxp-",    "xapp-",	 "AKIA", "ASIA", "AIza", "ya29.",    "npm_",
	"pypi-", "hf_",	     "glpat-",	 "eyJ",	 "hvs.", "ntn_", "lin_api_", "github_pat_",
};

/* The length of the token that starts there, or 0. */
static size_t known_token(const char *text)
{
	for (size_t i = 0; i < COUNT(token_starts); i++) {
		const char *tail =
			*text == *token_starts[i] ? text_after(text, token_starts[i]) : NULL;
		size_t length = tail ? strspn(tail, TOKEN_CHARACTERS) : 0;

		/* Not a name, such as npm_config_user_agent. */
		if (length >= TAIL_LEAST && strspn(tail, TEXT_LOWER "_-.") < length)
			return (size_t)(tail - text) + length;
	}
	return 0;
}

bool tokens_blot(char *bytes, size_t size)
{
	bool has_any = false;

	for (size_t at = 0; at < size; at++) {
		size_t length =
			at && isalnum((unsigned char)bytes[at - 1]) ? 0 : known_token(bytes + at);

		memset(bytes + at, 'x', length);
		has_any |= length > 0;
	}
	return has_any;
}

static bool is_secrets_name(const char *name, size_t length)
{
	char *lower = pool_slice(name, length);

	for (char *at = lower; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return name_matches(lower, SECRET_NAMES);
}

static bool is_random(const char *word)
{
	size_t length = strspn(word, TEXT_ALPHANUMERIC);

	if (strspn(word, TEXT_HEX "ABCDEF-") >= UUID_LENGTH && word[8] == '-' && word[13] == '-')
		return true;
	return length >= RANDOM_LEAST && strcspn(word, TEXT_DIGITS) < length;
}

/* As in TOKEN=abc, "api-key: abc", --password abc and Bearer abc. */
static bool is_given_a_value(const char *word)
{
	size_t length = strspn(word, TEXT_ALPHANUMERIC "_-");
	const char *gap = word + length;
	const char *value = gap + strspn(gap, "=: \"'\\");
	bool is_scheme = strncasecmp(word, "bearer ", 7) == 0 || text_after(word, "Basic ");

	if (value == gap || !isalnum((unsigned char)*value) || text_after(value, "Bearer "))
		return false;
	return is_scheme || (is_secrets_name(word, length) &&
			     (word[0] == '-' || strcspn(gap, "=:") < (size_t)(value - gap)));
}

static bool has_user_part(const char *text)
{
	for (const char *at = text; (at = strstr(at, "://")); at++) {
		const char *user = pool_slice(at + 3, strcspn(at + 3, "@/ "));
		const char *password = strchr(user, ':') ? strchr(user, ':') + 1 : user;

		if (at[3 + strlen(user)] == '@' && !strchr("${", *password) &&
		    !text_equal(user, "git"))
			return true;
	}
	return false;
}

bool text_looks_secret(const char *text)
{
	for (const char *at = text; *at; at++) {
		if (at > text && isalnum((unsigned char)at[-1]))
			continue;
		if (known_token(at) || is_random(at) ||
		    ((at == text || !strchr("_-", at[-1])) && is_given_a_value(at)))
			return true;
	}
	return has_user_part(text) || strstr(text, "PRIVATE KEY-----");
}

/* $NAME, ${NAME} or {env:NAME}, which the agent looks up in the task. */
static bool is_reference(const char *text)
{
	const char *value = text_after(text, "Bearer ") ?: text;
	const char *braced = text_after(value, "${") ?: text_after(value, "{env:");

	if (braced)
		return text_equal(braced + strspn(braced, TEXT_ALPHANUMERIC "_"), "}");
	return value[0] == '$' && text_made_of(value + 1, CAPITALS TEXT_DIGITS "_");
}

static bool is_harmless_variable(const char *name, const json_t *value)
{
	const char *text = json_string_value(value) ?: json_dump(value, JSON_ENCODE_ANY) ?: "";
	bool is_number = text_made_of(text, TEXT_DIGITS ".-") && strlen(text) <= NUMBER_MOST;

	if (!text[0] || is_reference(text) || (is_number && name_matches(name, "*_TOKENS")))
		return true;
	if (is_secrets_name(name, strlen(name)) || text_looks_secret(text))
		return false;
	return is_number || (text_made_of(text, TEXT_LOWER) && strlen(text) <= WORD_MOST) ||
	       (text[0] == '/' && text_made_of(text, TOKEN_CHARACTERS "/:")) ||
	       name_matches(name, "*_MODEL *_BASE_URL *_REGION api-version");
}

/* The items of a list are read together too, as a flag and its value are two of them. */
static bool holds_secret(const char *key, const json_t *value)
{
	const char *text = json_string_value(value);
	const char *previous = "";

	if (text)
		return text_looks_secret(text) ||
		       (text[0] && !is_reference(text) && is_secrets_name(key, strlen(key)) &&
			!text_equal(key, "env_key"));
	FOR_EACH_ELEMENT (item, value) {
		text = json_string_value(item) ?: "";
		if (holds_secret("", item) ||
		    text_looks_secret(pool_format("%s %s", previous, text)))
			return true;
		previous = text;
	}
	FOR_EACH_MEMBER (name, inner, value)
		if (holds_secret(name, inner))
			return true;
	return false;
}

/* Returns whether anything but a variable or a header was removed. */
static bool clean(json_t *object, const char *prefix, const char *name, strings *removed)
{
	bool has_variables =
		name_matches(name, "env environment headers http_headers query_params");
	strings doomed = { 0 };
	bool has_lost = false;

	FOR_EACH_MEMBER (key, value, object) {
		const char *path = pool_format("%s%s", prefix, key);
		size_t count = json_array_size(value);

		if (has_variables) {
			if (!is_harmless_variable(key, value))
				APPEND(doomed, pool_copy(key));
		} else if (json_is_object(value)) {
			/* Its values are the names of variables. */
			if (!text_equal(key, "env_http_headers"))
				has_lost |= clean(value, pool_format("%s.", path), key, removed);
		} else if (holds_secret(key, value)) {
			has_lost = true;
			/* One rule with a token does not cost the others. */
			for (size_t i = name_matches(key, "args command") ? 0 : count; i-- > 0;)
				if (holds_secret("", json_array_get(value, i)))
					json_array_remove(value, i);
			if (json_array_size(value) == count || holds_secret(key, value))
				APPEND(doomed, pool_copy(key));
			else
				APPEND(*removed, pool_format("a part of %s", path));
		}
	}
	FOR_EACH (key, doomed) {
		APPEND(*removed, pool_format("%s%s", prefix, *key));
		json_object_del(object, *key);
	}
	return has_lost;
}

void tokens_remove(json_t *settings, const char *servers, strings *removed)
{
	json_auto_t *given = servers ? json_incref(json_object_get(settings, servers)) : NULL;
	json_auto_t *kept = json_object();

	if (given)
		json_object_del(settings, servers);
	clean(settings, "", "", removed);
	FOR_EACH_MEMBER (name, server, given) {
		const char *path = pool_format("%s.%s", servers, name);
		strings parts = { 0 };

		if (clean(server, pool_format("%s.", path), "", &parts)) {
			APPEND(*removed, path);
		} else {
			strings_extend(removed, parts.items);
			json_object_set(kept, name, server);
		}
	}
	if (given)
		json_object_set(settings, servers, kept);
}
