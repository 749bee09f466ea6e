/*
 * TOML, for Codex's settings; Debian has no C library for it. It reads all of the format, and is
 * lenient where that is strict: a table may be defined twice, and the later value counts.
 */
#include "policy/agents/document.h"

#include "base/text.h"

#include <math.h>

#define BARE_KEY TEXT_ALPHANUMERIC "_-"
#define BLANK " \t\r"

/* Each heading repeats those above it, so below a longer one the tables are inline. */
enum { HEADING_MOST = 200 };

struct reader {
	const char *at;
	int depth;
};

static bool take(struct reader *reader, const char *word)
{
	const char *rest = text_after(reader->at, word);

	reader->at = rest ?: reader->at;
	return rest;
}

/* Comments too. */
static void skip(struct reader *reader, const char *characters)
{
	for (reader->at += strspn(reader->at, characters); *reader->at == '#';) {
		reader->at += strcspn(reader->at, "\n");
		reader->at += strspn(reader->at, characters);
	}
}

/* Behind a backslash. JSON has the same escapes, but for \e and \U. */
static bool read_escape(struct reader *reader, FILE *out)
{
	size_t digits = *reader->at == 'u' ? 4 : *reader->at == 'U' ? 8 : 0;

	if (take(reader, "e"))
		return fputs("\\u001b", out) >= 0;
	if (!digits)
		return *reader->at && fprintf(out, "\\%c", *reader->at++) > 0;
	if (strspn(reader->at + 1, TEXT_HEX "ABCDEF") < digits)
		return false;

	unsigned long point = strtoul(pool_slice(reader->at + 1, digits), NULL, 16);

	reader->at += 1 + digits;
	if (point > 0xffff)
		fprintf(out, "\\u%04lx", 0xd7c0 + (point >> 10));
	fprintf(out, "\\u%04lx", point > 0xffff ? 0xdc00 + (point & 0x3ff) : point);
	return point <= 0x10ffff;
}

static bool spell_as_json(struct reader *reader, FILE *out)
{
	const char *mark = *reader->at == '"' ? "\"" : "'";
	bool is_long = strspn(reader->at, mark) >= 3;
	size_t marks = is_long ? 3 : 1;

	reader->at += marks;
	if (is_long && !take(reader, "\n"))
		take(reader, "\r\n");
	/* One or two marks before a long string's last three are its own. */
	while (is_long ? strspn(reader->at, mark) != 3 : *reader->at != *mark) {
		unsigned char next = (unsigned char)*reader->at;

		if (!next || (next == '\n' && !is_long))
			return false;
		reader->at++;
		if (next == '\\' && *mark == '"') {
			if (is_long && reader->at[strspn(reader->at, BLANK)] == '\n')
				reader->at += strspn(reader->at, BLANK "\n");
			else if (!read_escape(reader, out))
				return false;
		} else if (next != '\r') {
			fprintf(out, next < ' ' || next == '"' || next == '\\' ? "\\u%04x" : "%c",
				next);
		}
		if ((char)next == *mark && strspn(reader->at, mark) > 4)
			return false;
	}
	reader->at += marks;
	return true;
}

static json_t *read_string(struct reader *reader)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	bool is_whole =
		out && fputc('"', out) > 0 && spell_as_json(reader, out) && fputc('"', out) > 0;
	json_t *string = out && fclose(out) == 0 && is_whole
				 ? json_loads(text, JSON_DECODE_ANY, NULL)
				 : NULL;

	free(text);
	return string;
}

/* A number, a truth value or a date. */
static json_t *read_bare(struct reader *reader)
{
	size_t length = strcspn(reader->at, ",]}#\n");
	const char *word = text_trim(pool_slice(reader->at, length));
	const char *digits = text_join(text_pieces(word, '_'), "");
	const char *prefix =
		digits[0] == '0' && digits[1] ? strchr("b\2o\10x\20", digits[1]) : NULL;
	char *end;

	reader->at += length;
	if (text_equal(word, "true") || text_equal(word, "false"))
		return json_boolean(word[0] == 't');
	if (!digits[0])
		return NULL;

	long long whole = prefix && *prefix > ' ' ? strtoll(digits + 2, &end, prefix[1])
						  : strtoll(digits, &end, 10);

	if (!*end)
		return json_integer(whole);

	double real = strtod(digits, &end);

	if (!*end && isfinite(real))
		return json_real(real);

	bool is_date = strpbrk(word, "-:") && text_made_of(word, TEXT_DIGITS "-+:.TZtz ");

	return !*end || is_date ? json_string(word) : NULL;
}

static const char *read_name(struct reader *reader)
{
	size_t length = strspn(reader->at, BARE_KEY);

	if (length)
		return pool_slice((reader->at += length) - length, length);

	json_auto_t *quoted =
		*reader->at == '"' || *reader->at == '\'' ? read_string(reader) : NULL;

	return quoted ? pool_copy(json_string_value(quoted)) : NULL;
}

/* The table `name` in `table`, made if need be; of an array of tables, the latest. */
static json_t *enter(json_t *table, const char *name)
{
	if (!json_object_get(table, name))
		json_object_set_new(table, name, json_object());

	json_t *inner = json_object_get(table, name);

	if (json_is_array(inner))
		inner = json_array_get(inner, json_array_size(inner) - 1);
	return json_is_object(inner) ? inner : NULL;
}

/* Returns the last name of a dotted key, with the table that it is in. */
static const char *read_key(struct reader *reader, json_t **table)
{
	for (int names = 0; *table && names < DOCUMENT_DEPTH_MOST; names++) {
		skip(reader, BLANK);

		const char *name = read_name(reader);

		skip(reader, BLANK);
		if (!name || !take(reader, "."))
			return name;
		*table = enter(*table, name);
	}
	return NULL;
}

static json_t *read_value(struct reader *reader);

static bool read_pair(struct reader *reader, json_t *table)
{
	const char *name = read_key(reader, &table);

	return name && take(reader, "=") &&
	       json_object_set_new(table, name, read_value(reader)) == 0;
}

static json_t *read_value(struct reader *reader)
{
	skip(reader, BLANK);
	if (*reader->at == '"' || *reader->at == '\'')
		return read_string(reader);

	const char *closing = take(reader, "[") ? "]" : take(reader, "{") ? "}" : NULL;

	if (!closing)
		return read_bare(reader);
	if (++reader->depth > DOCUMENT_DEPTH_MOST)
		return NULL;

	json_auto_t *all = *closing == ']' ? json_array() : json_object();

	for (skip(reader, BLANK "\n"); !take(reader, closing); skip(reader, BLANK "\n")) {
		if (*closing == ']' ? json_array_append_new(all, read_value(reader)) < 0
				    : !read_pair(reader, all))
			return NULL;
		skip(reader, BLANK "\n");
		if (!take(reader, ",") && *reader->at != *closing)
			return NULL;
	}
	reader->depth--;
	return json_incref(all);
}

/* Behind its first bracket. Returns the table that it begins. */
static json_t *read_heading(struct reader *reader, json_t *table)
{
	bool is_element = take(reader, "[");
	const char *name = read_key(reader, &table);

	if (!name || !take(reader, is_element ? "]]" : "]"))
		return NULL;
	if (is_element && !json_object_get(table, name))
		json_object_set_new(table, name, json_array());
	if (is_element && json_array_append_new(json_object_get(table, name), json_object()) < 0)
		return NULL;
	return enter(table, name);
}

json_t *toml_parse(const char *text, struct error *err)
{
	struct reader reader = { .at = text };
	json_auto_t *root = json_object();
	json_t *table = root;
	int line = 1;

	for (skip(&reader, BLANK "\n"); *reader.at; skip(&reader, BLANK "\n")) {
		const char *start = reader.at;
		bool is_read = take(&reader, "[") ? (table = read_heading(&reader, root)) != NULL
						  : read_pair(&reader, table);

		skip(&reader, BLANK);
		if (is_read && (!*reader.at || *reader.at == '\n'))
			continue;
		for (; text < start; text++)
			line += *text == '\n';
		error_set(err, STATUS_FAILED, 0, "no TOML, at line %d", line);
		return NULL;
	}
	return json_incref(root);
}

/* JSON spells strings, numbers and truth values as TOML does, but for DEL. */
static const char *print_simple(const json_t *value)
{
	const char *text = json_dump(value, JSON_ENCODE_ANY) ?: "\"\"";

	return text_join(text_pieces(text, '\x7f'), "\\u007f");
}

static const char *print_key(const char *key)
{
	json_auto_t *string = json_string(key);

	return text_made_of(key, BARE_KEY) ? key : print_simple(string);
}

static const char *print_inline(const json_t *value)
{
	strings items = { 0 };

	FOR_EACH_ELEMENT (inner, value)
		APPEND(items, print_inline(inner));
	FOR_EACH_MEMBER (key, inner, value)
		APPEND(items, pool_format("%s = %s", print_key(key), print_inline(inner)));
	if (json_is_array(value))
		return pool_format("[%s]", text_join(items, ", "));
	return json_is_object(value) ? pool_format("{ %s }", text_join(items, ", "))
				     : print_simple(value);
}

static void print_table(const json_t *table, const char *prefix, strings *lines)
{
	bool is_inline = strlen(prefix) > HEADING_MOST;

	FOR_EACH_MEMBER (key, value, table)
		if (is_inline || !json_is_object(value))
			APPEND(*lines,
			       pool_format("%s = %s\n", print_key(key), print_inline(value)));
	FOR_EACH_MEMBER (key, value, table) {
		if (is_inline || !json_is_object(value))
			continue;
		APPEND(*lines, pool_format("\n[%s%s]\n", prefix, print_key(key)));
		print_table(value, pool_format("%s%s.", prefix, print_key(key)), lines);
	}
}

const char *toml_print(const json_t *table)
{
	strings lines = { 0 };

	print_table(table, "", &lines);
	return text_join(lines, "");
}
