/*
 * The plain part of Go's templates, for --format: text, {{.A.B}}, {{json .A}}, {{.Label "key"}} and
 * {{index .A "key"}}. Anything else is refused. Values are escaped, as a task may choose them.
 */
#include "base/text.h"
#include "cli/docker/docker.h"
#include "common/table.h"

enum { TEMPLATE_MOST = 4096 };

static int follow(const char *path, const json_t **value, struct error *err)
{
	FOR_EACH (key, text_pieces(path, '.')) {
		json_t *object = (json_t *)*value;
		strings known = { 0 };

		*value = json_object_get(object, *key);
		if (*value)
			continue;
		FOR_EACH_MEMBER (name, field, object)
			APPEND(known, name);
		return fail(err, "there is no field %s%s%s", *key,
			    known.count ? "; there are " : "", text_join(known, ", "));
	}
	return 0;
}

static const char *as_json(const json_t *value)
{
	return json_dump(value, JSON_ONE_LINE | JSON_ENCODE_ANY) ?: "";
}

static const char *as_text(const json_t *value)
{
	if (!value || json_is_null(value))
		return "";
	return json_is_string(value) ? text_printable(json_string_value(value)) : as_json(value);
}

/* What is between the quotes, or NULL. */
static const char *unquoted(const char *word)
{
	size_t length = strlen(word);

	if (length < 2 || !strchr("\"`", word[0]) || word[length - 1] != word[0])
		return NULL;
	return pool_slice(word + 1, length - 2);
}

static int evaluate(const char *action, const json_t *value, const char **text, struct error *err)
{
	strings words = text_pieces(action, ' ');
	const char *const *word = words.items;
	const char *key = words.count > 1 ? unquoted(word[words.count - 1]) : NULL;
	bool is_json = words.count == 2 && text_equal(word[0], "json");
	bool is_index = words.count == 3 && key && text_equal(word[0], "index");
	bool is_label = words.count == 2 && key && text_equal(word[0], ".Label");
	const char *path = is_json || is_index		  ? word[1]
			   : words.count == 1 || is_label ? word[0]
							  : "";

	if (path[0] != '.')
		return fail(err,
			    "{{%s}} is not supported; there are {{.Field}}, {{json .Field}}, "
			    "{{.Label \"key\"}} and {{index .Field \"key\"}}",
			    action);
	TRY(follow(path, &value, err));
	/* A heading is a string, whatever its field is. */
	if ((is_index || is_label) && json_is_object(value))
		value = json_object_get(value, key);
	*text = is_json ? as_json(value) : as_text(value);
	return 0;
}

static int fill(const char *template, const json_t *object, strings *pieces, struct error *err)
{
	if (strlen(template) > TEMPLATE_MOST)
		return fail(err, "a template can have at most %d bytes", TEMPLATE_MOST);
	for (const char *start; (start = strstr(template, "{{"));) {
		const char *end = strstr(start, "}}");
		const char *text;

		if (!end)
			return fail(err, "a {{ is not closed");
		TRY(evaluate(pool_slice(start + 2, (size_t)(end - start - 2)), object, &text, err));
		APPEND(*pieces, pool_slice(template, (size_t)(start - template)));
		APPEND(*pieces, text);
		template = end + 2;
	}
	APPEND(*pieces, template);
	return 0;
}

int template_fill(const char *template, const json_t *object, const char **text, struct error *err)
{
	strings pieces = { 0 };

	if (fill(text_equal(template, "json") ? "{{json .}}" : template, object, &pieces, err) < 0)
		return fail_within(err, "--format");
	*text = text_join(pieces, "");
	return 0;
}

static const char *with_tabs_and_newlines(const char *format)
{
	char *text = pool_zeroed(strlen(format) + 1);

	for (char *end = text; *format; format++) {
		if (format[0] == '\\' && (format[1] == 't' || format[1] == 'n'))
			*end++ = *++format == 't' ? '\t' : '\n';
		else
			*end++ = *format;
	}
	return text;
}

static void add_row(table *rows, const char *line)
{
	strings cells = { 0 };

	for (char *rest = pool_copy(line); rest;)
		APPEND(cells, strsep(&rest, "\t"));
	table_add(rows, cells.items);
}

int template_print_list(const char *format, const char *usual, const json_t *headings,
			const json_t *rows, struct error *err)
{
	const char *columns =
		!format[0] || text_equal(format, "table") ? usual : text_after(format, "table ");
	const char *template = with_tabs_and_newlines(columns ? columns : format);
	table lines = { 0 };
	const char *line;

	/* Also without a table, so that a fault shows though the list is empty. */
	TRY(template_fill(template, headings, &line, err));
	add_row(&lines, line);
	FOR_EACH_ELEMENT (row, rows) {
		TRY(template_fill(template, row, &line, err));
		if (columns)
			add_row(&lines, line);
		else
			puts(line);
	}
	if (columns)
		table_print(lines);
	return 0;
}

int template_print_details(const char *format, const json_t *objects, struct error *err)
{
	const char *line;

	if (!format[0] || text_equal(format, "json")) {
		json_print(objects);
		return 0;
	}
	FOR_EACH_ELEMENT (object, objects) {
		TRY(template_fill(format, object, &line, err));
		puts(line);
	}
	return 0;
}
