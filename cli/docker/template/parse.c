/* From the text of a template to its tree, by recursive descent. */
#include "base/text.h"
#include "cli/docker/template/template.h"

#include <ctype.h>
#include <math.h>

#define BLANKS " \t\r\n"
#define NAME_LETTERS TEXT_ALPHANUMERIC "_"

struct parser {
	const char *at;
	int depth;
	int loops; /* that `at` is within */
};

enum ending { BY_NOTHING, BY_ELSE, BY_END };

static bool is_blank(char letter)
{
	return letter && strchr(BLANKS, letter);
}

static bool take(struct parser *parser, const char *text)
{
	const char *rest = text_after(parser->at, text);

	parser->at = rest ?: parser->at;
	return rest != NULL;
}

static const char *take_span(struct parser *parser, const char *letters)
{
	const char *span = pool_slice(parser->at, strspn(parser->at, letters));

	parser->at += strlen(span);
	return span;
}

static void skip_blanks(struct parser *parser)
{
	parser->at += strspn(parser->at, BLANKS);
}

static bool take_keyword(struct parser *parser, const char *word)
{
	skip_blanks(parser);
	return strspn(parser->at, NAME_LETTERS) == strlen(word) && take(parser, word);
}

static bool at_close(const struct parser *parser)
{
	return text_after(parser->at, "}}") ||
	       (text_after(parser->at, "-}}") && is_blank(parser->at[-1]));
}

static int fail_here(const struct parser *parser, struct error *err)
{
	if (!parser->at[0])
		return fail(err, "a {{ is not closed");
	return fail(err, "'%.20s' was not expected there", parser->at);
}

static int close_action(struct parser *parser, struct error *err)
{
	skip_blanks(parser);
	if (!at_close(parser))
		return fail_here(parser, err);
	if (take(parser, "-}}"))
		skip_blanks(parser);
	else
		take(parser, "}}");
	return 0;
}

static int descend(struct parser *parser, struct error *err)
{
	if (++parser->depth > TEMPLATE_DEPTH_MOST)
		return fail(err, "a template can be nested at most %d deep", TEMPLATE_DEPTH_MOST);
	return 0;
}

/* Behind a backslash. It gives NULL for a fault, and a NUL is one. */
static const char *take_escape(struct parser *parser)
{
	static const char letters[] = "abfnrtv\\\"";
	static const char meanings[] = "\a\b\f\n\r\t\v\\\"";
	const char *known = parser->at[0] ? strchr(letters, parser->at[0]) : NULL;

	if (known) {
		parser->at++;
		return pool_slice(meanings + (known - letters), 1);
	}

	size_t length = take(parser, "x") ? 2 : take(parser, "u") ? 4 : 3;

	if (strspn(parser->at, length == 3 ? "01234567" : TEXT_HEX "ABCDEF") < length)
		return NULL;

	const char *digits = pool_slice(parser->at, length);
	long number = strtol(digits, NULL, length == 3 ? 8 : 16);

	parser->at += length;
	if (length < 4)
		return number && number <= UINT8_MAX ? pool_format("%c", (int)number) : NULL;

	json_auto_t *point = json_loads(pool_format("\"\\u%s\"", digits), JSON_DECODE_ANY, NULL);

	return point ? pool_copy(json_string_value(point)) : NULL;
}

static int parse_string(struct parser *parser, struct term *term, struct error *err)
{
	char quote = *parser->at++;
	strings pieces = { 0 };

	for (;;) {
		size_t length = strcspn(parser->at, quote == '`' ? "`" : "\"\\\n");

		APPEND(pieces, pool_slice(parser->at, length));
		parser->at += length;
		if (!take(parser, "\\"))
			break;

		const char *escaped = take_escape(parser);

		if (!escaped)
			return fail(err, "a string has a \\ that stands for no character");
		APPEND(pieces, escaped);
	}
	if (*parser->at != quote)
		return fail(err, "a string is not closed");
	parser->at++;
	*term = (struct term){ .kind = TERM_STRING, .text = text_join(pieces, "") };
	return 0;
}

static int parse_number(struct parser *parser, struct term *term, struct error *err)
{
	const char *text = take_span(parser, NAME_LETTERS "+-.");
	char *end;

	errno = 0;
	*term = (struct term){ .kind = TERM_LITERAL,
			       .text = pool_format("%lld", strtoll(text, &end, 0)) };
	if (!*end && !errno)
		return 0;

	double real = strtod(text, &end);

	if (*end || !strpbrk(text, ".eE") || !isfinite(real))
		return fail(err, "%.40s is no number", text);
	term->text = pool_format("%.17e", real);
	return 0;
}

static int parse_name(struct parser *parser, struct term *term, struct error *err)
{
	const char *name = take_span(parser, NAME_LETTERS);

	if (!name[0])
		return fail_here(parser, err);
	*term = (struct term){ .kind = TERM_LITERAL,
			       .text = text_equal(name, "nil") ? "null" : name };
	if (text_equal(name, "nil") || text_equal(name, "true") || text_equal(name, "false"))
		return 0;
	term->kind = TERM_FUNCTION;
	term->function = template_function_named(name);
	return term->function ? 0 : fail(err, "there is no function \"%.40s\"", name);
}

static bool at_field(const struct parser *parser)
{
	return parser->at[0] == '.' && (isalpha((uint8_t)parser->at[1]) || parser->at[1] == '_');
}

static int parse_pipeline(struct parser *parser, size_t variables_most, struct pipeline *pipeline,
			  struct error *err);

static int parse_parentheses(struct parser *parser, struct term *term, struct error *err)
{
	struct pipeline *inner = pool_zeroed(sizeof *inner);

	TRY(descend(parser, err));
	TRY(parse_pipeline(parser, 1, inner, err));
	parser->depth--;
	*term = (struct term){ .kind = TERM_PIPELINE, .inner = inner };
	return take(parser, ")") ? 0 : fail(err, "a ( is not closed");
}

static int parse_term(struct parser *parser, struct term *term, struct error *err)
{
	const char *at = parser->at;

	*term = (struct term){ .kind = TERM_VARIABLE, .text = "." };
	if (at[0] == '"' || at[0] == '`')
		return parse_string(parser, term, err);
	if (isdigit((uint8_t)at[strspn(at, "+-.")]))
		return parse_number(parser, term, err);
	if (take(parser, "("))
		TRY(parse_parentheses(parser, term, err));
	else if (take(parser, "$"))
		term->text = take_span(parser, NAME_LETTERS);
	else if (!at_field(parser))
		return take(parser, ".") ? 0 : parse_name(parser, term, err);
	while (at_field(parser) && take(parser, "."))
		APPEND(term->fields, take_span(parser, NAME_LETTERS));
	return 0;
}

static bool at_end_of_command(const struct parser *parser)
{
	return strchr("|)", parser->at[0]) || at_close(parser);
}

static int parse_command(struct parser *parser, term_list *command, struct error *err)
{
	for (skip_blanks(parser); !at_end_of_command(parser); skip_blanks(parser)) {
		struct term term;

		TRY(parse_term(parser, &term, err));
		APPEND(*command, term);
		if (!at_end_of_command(parser) && !is_blank(parser->at[0]))
			return fail_here(parser, err);
	}
	if (!parser->at[0])
		return fail_here(parser, err);
	return command->count ? 0 : fail(err, "a value is missing before '%.20s'", parser->at);
}

/* `$a :=`, `$a =` or `$a, $b :=`; it takes nothing else. */
static void take_variables(struct parser *parser, size_t most, struct pipeline *pipeline)
{
	struct parser ahead = *parser;
	strings names = { 0 };

	do {
		skip_blanks(&ahead);
		if (!take(&ahead, "$"))
			return;
		APPEND(names, take_span(&ahead, NAME_LETTERS));
		skip_blanks(&ahead);
	} while (names.count < most && take(&ahead, ","));
	pipeline->assigns = take(&ahead, "=");
	if (pipeline->assigns || take(&ahead, ":=")) {
		pipeline->variables = names;
		*parser = ahead;
	}
}

static int parse_pipeline(struct parser *parser, size_t variables_most, struct pipeline *pipeline,
			  struct error *err)
{
	take_variables(parser, variables_most, pipeline);
	do {
		term_list command = { 0 };

		TRY(parse_command(parser, &command, err));
		APPEND(pipeline->commands, command);
	} while (take(parser, "|"));
	return 0;
}

static int parse_nodes(struct parser *parser, node_list *nodes, enum ending *ending,
		       struct error *err);

static bool take_block_keyword(struct parser *parser, struct node *node)
{
	node->kind = take_keyword(parser, "if")	     ? NODE_IF
		     : take_keyword(parser, "with")  ? NODE_WITH
		     : take_keyword(parser, "range") ? NODE_RANGE
						     : NODE_ACTION;
	return node->kind != NODE_ACTION;
}

/* From behind its keyword to behind its {{end}}, which an `else if` shares. */
static int parse_block(struct parser *parser, struct node *node, struct error *err)
{
	bool is_loop = node->kind == NODE_RANGE;
	struct node chained = { 0 };
	enum ending ending;

	TRY(descend(parser, err));
	TRY(parse_pipeline(parser, is_loop ? 2 : 1, &node->pipeline, err));
	TRY(close_action(parser, err));
	parser->loops += is_loop;
	TRY(parse_nodes(parser, &node->body, &ending, err));
	parser->loops -= is_loop;
	if (ending == BY_ELSE && take_block_keyword(parser, &chained)) {
		TRY(parse_block(parser, &chained, err));
		APPEND(node->otherwise, chained);
		ending = BY_END;
	} else if (ending == BY_ELSE) {
		TRY(close_action(parser, err));
		TRY(parse_nodes(parser, &node->otherwise, &ending, err));
	}
	parser->depth--;
	return ending == BY_END ? 0 : fail(err, "an {{end}} is missing");
}

static int parse_action(struct parser *parser, struct node *node, struct error *err)
{
	if (take(parser, "/*")) {
		const char *end = strstr(parser->at, "*/");

		if (!end)
			return fail(err, "a comment is not closed");
		parser->at = end + 2;
		*node = (struct node){ .kind = NODE_TEXT, .text = "" };
	} else if (take_block_keyword(parser, node)) {
		return parse_block(parser, node, err);
	} else if (parser->loops && take_keyword(parser, "break")) {
		node->kind = NODE_BREAK;
	} else if (parser->loops && take_keyword(parser, "continue")) {
		node->kind = NODE_CONTINUE;
	} else {
		TRY(parse_pipeline(parser, 1, &node->pipeline, err));
	}
	return close_action(parser, err);
}

/* Takes the {{ behind it too, and returns whether there was one. */
static bool take_text(struct parser *parser, node_list *nodes)
{
	const char *start = parser->at;
	const char *end = strstr(start, "{{") ?: start + strlen(start);

	parser->at = end;

	bool opens = take(parser, "{{");

	if (parser->at[0] == '-' && is_blank(parser->at[1])) {
		parser->at += 2;
		while (end > start && is_blank(end[-1]))
			end--;
	}
	if (end > start)
		APPEND(*nodes, (struct node){ .kind = NODE_TEXT,
					      .text = pool_slice(start, (size_t)(end - start)) });
	return opens;
}

/* It stops behind an {{end}}, or behind the word `else`. */
static int parse_nodes(struct parser *parser, node_list *nodes, enum ending *ending,
		       struct error *err)
{
	for (*ending = BY_NOTHING; take_text(parser, nodes);) {
		struct node node = { 0 };

		*ending = take_keyword(parser, "else")	? BY_ELSE
			  : take_keyword(parser, "end") ? BY_END
							: BY_NOTHING;
		if (*ending)
			return *ending == BY_END ? close_action(parser, err) : 0;
		TRY(parse_action(parser, &node, err));
		APPEND(*nodes, node);
	}
	return 0;
}

int template_parse(const char *text, node_list *nodes, struct error *err)
{
	struct parser parser = { .at = text };
	enum ending ending;

	if (strlen(text) > TEMPLATE_MOST)
		return fail(err, "a template can have at most %d bytes", TEMPLATE_MOST);
	TRY(parse_nodes(&parser, nodes, &ending, err));
	return ending ? fail(err, "an {{else}} or {{end}} has no if, with or range") : 0;
}
