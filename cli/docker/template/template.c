/* --format, as each kind of Docker's commands applies it. The language is in template.h. */
#include "cli/docker/template/template.h"

#include "base/text.h"
#include "cli/docker/docker.h"
#include "common/table.h"

/* Docker's status for a template that cannot be read, in all but its lists. */
enum { STATUS_BAD_TEMPLATE = 64 };

static int parse(const char *template, int status, node_list *nodes, struct error *err)
{
	if (template_parse(text_equal(template, "json") ? "{{json .}}" : template, nodes, err) == 0)
		return 0;
	err->status = status;
	return fail_within(err, "--format");
}

static int fill(node_list nodes, const json_t *object, const char **text, struct error *err)
{
	return template_run(nodes, object, false, text, err) < 0 ? fail_within(err, "--format") : 0;
}

/* Headings are all strings, so of the faults that they meet only an unknown field is one. */
static int fill_headings(node_list nodes, const json_t *headings, const char **text,
			 struct error *err)
{
	if (template_run(nodes, headings, true, text, err) < 0 && err->code == ENOENT)
		return fail_within(err, "--format");
	return 0;
}

int template_fill(const char *template, const json_t *object, const char **text, struct error *err)
{
	node_list nodes = { 0 };

	TRY(parse(template, STATUS_BAD_TEMPLATE, &nodes, err));
	return fill(nodes, object, text, err);
}

int template_check(const char *template, const json_t *sample, struct error *err)
{
	node_list nodes = { 0 };
	const char *text;

	TRY(parse(template, STATUS_BAD_TEMPLATE, &nodes, err));
	if (fill(nodes, sample, &text, err) == 0 || err->code != ENOENT)
		return 0;
	err->status = STATUS_BAD_TEMPLATE;
	return -1;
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

/* A template can give one row several lines, and each line another number of cells. */
static void print_table(strings texts)
{
	enum { COLUMNS_MOST = 100 };
	table lines = { 0 };
	size_t columns = 0;

	for (char *rest = pool_copy(text_join(texts, "\n")); rest;) {
		strings cells = { 0 };

		for (char *line = strsep(&rest, "\n"); line;)
			APPEND(cells, strsep(&line, cells.count + 1 < COLUMNS_MOST ? "\t" : ""));
		columns = cells.count > columns ? cells.count : columns;
		table_add(&lines, cells.items);
	}
	FOR_EACH (line, lines)
		while (line->count < columns)
			APPEND(*line, "");
	table_print(lines);
}

int template_print_list(const char *format, const char *usual, const json_t *headings,
			const json_t *rows, struct error *err)
{
	const char *columns =
		!format[0] || text_equal(format, "table") ? usual : text_after(format, "table");
	const char *template = columns ?: format;
	node_list nodes = { 0 };
	strings lines = { 0 };
	const char *line;

	TRY(parse(with_tabs_and_newlines(template + strspn(template, " ")), STATUS_FAILED, &nodes,
		  err));
	/* Also without a table, so that a fault shows though the list is empty. */
	TRY(fill_headings(nodes, headings, &line, err));
	if (columns)
		APPEND(lines, line);
	FOR_EACH_ELEMENT (row, rows) {
		TRY(fill(nodes, row, &line, err));
		APPEND(lines, line);
	}
	if (columns)
		print_table(lines);
	else if (lines.count)
		puts(text_join(lines, "\n"));
	return 0;
}

int template_print_details(const char *format, const json_t *objects, struct error *err)
{
	node_list nodes = { 0 };
	const char *line;

	if (!format[0] || text_equal(format, "json")) {
		json_dumpf(objects, stdout,
			   format[0] ? JSON_ONE_LINE : JSON_INDENT(4) | JSON_ENSURE_ASCII);
		putchar('\n');
		return 0;
	}
	TRY(parse(format, STATUS_BAD_TEMPLATE, &nodes, err));
	FOR_EACH_ELEMENT (object, objects) {
		TRY(fill(nodes, object, &line, err));
		puts(line);
	}
	return 0;
}
