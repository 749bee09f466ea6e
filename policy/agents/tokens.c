#include "policy/agents/tokens.h"

#include "base/text.h"
#include "common/patterns.h"

#include <ctype.h>

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define TOKEN_CHARACTERS TEXT_ALPHANUMERIC "_-."
#define NAME_CHARACTERS TEXT_ALPHANUMERIC "_-"
#define GAP "=: \"'\\"
#define SECRET_NAMES                                                                              \
	"*key *keys *token *tokens *secret* *pass *passw* *passphrase *pwd *[-_]pw *[-_]pat pat " \
	"*pin "                                                                                   \
	"*auth *authorization *credential* *cookie* *signature sig"

enum { RANDOM_LEAST = 20, TAIL_LEAST = 16, UUID_LENGTH = 36, WORD_MOST = 12, NUMBER_MOST = 7 };
enum { VALUE_MOST = 4096, PASSWORD_LEAST = 6, DIGITS_LEAST = 3 };

static const char *const token_starts[] = {
	"sk-",	   "sk_live_", "rk_live_", "ghp_",  "gho_",	"ghu_",	       "ghs_",
	"ghr_",	   "xoxb-",    "xoxp-",	   "xapp-", "AKIA",	"ASIA",	       "AIza",
	"ya29.",   "npm_",     "pypi-",	   "hf_",   "glpat-",	"eyJ",	       "hvs.",
	"ntn_",	   "sbp_",     "tvly-",	   "figd_", "gsk_",	"xai-",	       "pplx-",
	"ctx7sk-", "sntryu_",  "GOCSPX-",  "ATATT", "lin_api_", "github_pat_",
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
	size_t length = strspn(word, NAME_CHARACTERS);
	const char *gap = word + length;
	const char *value = gap + strspn(gap, GAP);
	bool is_assigned =
		memchr(gap, '=', (size_t)(value - gap)) || memchr(gap, ':', (size_t)(value - gap));
	bool is_scheme = strncasecmp(word, "bearer ", 7) == 0 || text_after(word, "Basic ");

	if (value == gap || !isgraph((unsigned char)*value) ||
	    strchr("${<([*)]}`~./-|&;,>", *value) || text_after(value, "Bearer "))
		return false;
	return is_scheme || ((word[0] == '-' || is_assigned) && is_secrets_name(word, length));
}

/* Of a URL whose "://" is at `at`: its password, or a user that has none. Returns the length. */
static size_t user_part(const char *at, const char **part)
{
	if (!text_after(at, "://"))
		return 0;

	const char *user = at + 3;
	const char *end = user + strcspn(user, "@/ \n");
	const char *colon = memchr(user, ':', (size_t)(end - user));

	*part = colon ? colon + 1 : user;
	return *end == '@' && !strchr("${<%", **part) && !text_after(user, "git@")
		       ? (size_t)(end - *part)
		       : 0;
}

/* What a hook posts to: whoever knows the rest of its path may. */
static size_t webhook(const char *at, const char **rest)
{
	static const char *const starts[] = { "hooks.slack.com/", "discord.com/api/webhooks/",
					      "discordapp.com/api/webhooks/",
					      "api.telegram.org/bot" };

	for (size_t i = 0; i < COUNT(starts); i++)
		if (*at == *starts[i] && (*rest = text_after(at, starts[i])))
			return strspn(*rest, TOKEN_CHARACTERS ":/") >= RANDOM_LEAST
				       ? strspn(*rest, TOKEN_CHARACTERS ":/")
				       : 0;
	return 0;
}

/* In code, most that a key or a token is set to is an expression, and must stay. */
static size_t literal_value(const char *word, const char **value)
{
	size_t name = strspn(word, NAME_CHARACTERS);
	size_t length = 0;
	size_t digits = 0;

	*value = word + name + strspn(word + name, GAP);
	for (; length < VALUE_MOST && !strchr(" \t\r\n\"'`\\&;,<>()[]{}$", (*value)[length]);
	     length++)
		digits += isdigit((unsigned char)(*value)[length]) != 0;
	if (!digits || length < PASSWORD_LEAST || (*value)[length] == '(' ||
	    (*value)[length] == '[' || strspn(*value, TEXT_DIGITS ".") >= length)
		return 0;

	POOL_SCOPE;
	bool is_literal = (digits >= DIGITS_LEAST && length >= TAIL_LEAST) ||
			  strcasestr(pool_slice(word, name), "passw");

	return is_literal && is_given_a_value(word) ? length : 0;
}

static bool starts_word(const char *text, const char *at, const char *joiners)
{
	return at == text || !(isalnum((unsigned char)at[-1]) || strchr(joiners, at[-1]));
}

bool tokens_blot(char *text)
{
	bool has_any = false;

	for (char *at = text; *at; at++) {
		const char *start = at;
		size_t length = 0;

		if (*at == ':') {
			length = user_part(at, &start);
			/* A user's name alone stays, as in ssh://me@host. */
			if (length < TAIL_LEAST && length && start[-1] != ':')
				continue;
		} else if ((*at == '-' || *at == '_' || isalpha((unsigned char)*at)) &&
			   starts_word(text, at, "")) {
			length = known_token(at) ?: webhook(at, &start);
			if (!length && starts_word(text, at, "_-"))
				length = literal_value(at, &start);
		}
		if (length)
			memset(text + (start - text), 'x', length);
		has_any |= length > 0;
	}
	return has_any;
}

/* curl -u NAME:PASSWORD, and NAME:PASSWORD@tcp(HOST) */
static bool is_name_and_password(const char *word)
{
	const char *name = text_after(word, "-u ") ?: text_after(word, "--user ");
	const char *start = name ? name + strspn(name, "\"'") : word;
	const char *colon = start + strspn(start, TOKEN_CHARACTERS "@");

	if (*colon != ':' || strchr("$ ", colon[1]))
		return false;
	return name ? isalpha((unsigned char)*start) &&
			       !text_after(colon + 1, pool_slice(start, (size_t)(colon - start)))
		    : text_after(colon + strcspn(colon, "@ "), "@tcp(") != NULL;
}

static bool has_secret(const char *text, bool minds_random)
{
	const char *part;

	for (const char *at = text; *at; at++) {
		if (user_part(at, &part) || webhook(at, &part))
			return true;
		if (starts_word(text, at, "") &&
		    (known_token(at) || (minds_random && is_random(at))))
			return true;
		if (starts_word(text, at, "_-") &&
		    (is_given_a_value(at) || is_name_and_password(at)))
			return true;
	}
	return strstr(text, "PRIVATE KEY-----");
}

bool text_looks_secret(const char *text)
{
	return has_secret(text, true);
}

/* A gateway's has the number of an account, which looks as random as a token. */
static bool base_url_is_plain(const char *text)
{
	return text_after(text, "http") && !strchr(text, '?') && !has_secret(text, false);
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

		if (name_matches(key, "*_BASE_URL *base_url baseURL") &&
		    base_url_is_plain(json_string_value(value) ?: ""))
			continue;
		if (has_variables) {
			if (!is_harmless_variable(key, value))
				APPEND(doomed, pool_copy(key));
		} else if (text_equal(name, "env_http_headers")) {
			/* Its values are the names of variables. */
			if (!text_made_of(json_string_value(value) ?: "", TEXT_ALPHANUMERIC "_") ||
			    holds_secret("", value))
				APPEND(doomed, pool_copy(key));
		} else if (json_is_object(value)) {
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
