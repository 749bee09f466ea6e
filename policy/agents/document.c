#include "policy/agents/document.h"

#include "base/text.h"

#include <fnmatch.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* SIZE_MAX for one that is never closed. */
static size_t comment_length(const char *at)
{
	if (text_after(at, "//"))
		return strcspn(at, "\n");
	if (!text_after(at, "/*"))
		return 0;

	const char *end = strstr(at + 2, "*/");

	return end ? (size_t)(end + 2 - at) : SIZE_MAX;
}

/* Comments and trailing commas become spaces, so that an error's line is still the file's. */
static const char *plain_json(const char *text)
{
	char *plain = pool_copy(text);
	char *comma = NULL;
	bool is_quoted = false;

	for (char *at = plain; *at; at++) {
		size_t comment = is_quoted ? 0 : comment_length(at);

		if (comment == SIZE_MAX)
			break;
		if (comment) {
			for (size_t i = 0; i < comment; i++)
				at[i] = at[i] == '\n' ? '\n' : ' ';
			at += comment - 1;
		} else if (is_quoted && at[0] == '\\' && at[1]) {
			at++;
		} else if (!strchr(" \t\r\n", *at)) {
			if (comma && (*at == '}' || *at == ']'))
				*comma = ' ';
			is_quoted ^= *at == '"';
			comma = !is_quoted && *at == ',' ? at : NULL;
		}
	}
	return text_trim(pool_copy(plain))[0] ? plain : "{}";
}

static bool is_too_deep(const json_t *value, int depth)
{
	FOR_EACH_ELEMENT (inner, value)
		if (depth == DOCUMENT_DEPTH_MOST || is_too_deep(inner, depth + 1))
			return true;
	FOR_EACH_MEMBER (key, inner, value)
		if (depth == DOCUMENT_DEPTH_MOST || is_too_deep(inner, depth + 1))
			return true;
	return false;
}

json_t *document_parse(const char *name, const char *text, struct error *err)
{
	bool is_toml = text_ends_with(name, ".toml");
	json_error_t fault = { .line = 1 };

	text = text_after(text, BYTE_ORDER_MARK) ?: text;

	json_auto_t *document =
		is_toml ? toml_parse(text, err) : json_loads(plain_json(text), 0, &fault);

	/* Not jansson's own words, which quote the text: that may be a token. */
	if (!is_toml && !json_is_object(document))
		error_set(err, STATUS_FAILED, 0, "no JSON object, at line %d",
			  document ? 1 : fault.line);
	else if (is_too_deep(document, 0))
		error_set(err, STATUS_FAILED, 0, "nested over %d deep", DOCUMENT_DEPTH_MOST);
	else
		return json_incref(document);
	return NULL;
}

const char *document_print(const char *name, const json_t *document)
{
	if (text_ends_with(name, ".toml"))
		return toml_print(document);
	return pool_format("%s\n", json_dump(document, JSON_INDENT(2)) ?: "{}");
}

json_t *document_get(const json_t *document, const char *path)
{
	FOR_EACH (key, text_pieces(path, '/'))
		document = json_object_get(document, *key);
	return (json_t *)document;
}

void document_set(json_t *document, const char *path, json_t *value)
{
	size_t length = strcspn(path, "/");
	const char *key = pool_slice(path, length);

	if (!path[length]) {
		if (value)
			json_object_set_new(document, key, value);
		else
			json_object_del(document, key);
		return;
	}
	if (value && !json_is_object(json_object_get(document, key)))
		json_object_set_new(document, key, json_object());
	document_set(json_object_get(document, key), path + length + 1, value);
}

static json_t *pick(const json_t *object, const char *prefix, strings patterns, strings *rest)
{
	json_t *picked = json_object();

	FOR_EACH_MEMBER (key, value, object) {
		const char *path = pool_format("%.200s%s", prefix, key);
		strings deeper = { 0 };
		bool is_whole = false;

		FOR_EACH (pattern, patterns) {
			size_t length = strcspn(*pattern, "/");

			if (fnmatch(pool_slice(*pattern, length), key, 0) != 0)
				continue;
			is_whole |= !(*pattern)[length];
			if ((*pattern)[length])
				APPEND(deeper, *pattern + length + 1);
		}
		if (is_whole)
			json_object_set_new(picked, key, json_deep_copy(value));
		else if (deeper.count && json_is_object(value))
			json_object_set_new(picked, key,
					    pick(value, pool_format("%s.", path), deeper, rest));
		else
			APPEND(*rest, path);
	}
	return picked;
}

json_t *document_pick(const json_t *document, const char *patterns, strings *rest)
{
	return pick(document, "", text_words(patterns), rest);
}

void document_follow(json_t *document, const json_t *before, const json_t *now)
{
	FOR_EACH_MEMBER (key, value, before) {
		json_t *own = json_object_get(document, key);

		if (json_object_get(now, key))
			continue;
		if (json_equal(own, value))
			json_object_del(document, key);
		else if (json_is_object(own))
			document_follow(own, value, NULL);
	}
	FOR_EACH_MEMBER (key, value, now) {
		json_t *own = json_object_get(document, key);

		if (json_is_object(value) && json_is_object(own))
			document_follow(own, json_object_get(before, key), value);
		else if (!json_equal(value, json_object_get(before, key)))
			json_object_set_new(document, key, json_deep_copy(value));
	}
}
