/* Walks a template's tree. It is no deeper than the parser has let it be. */
#include "base/text.h"
#include "cli/docker/template/template.h"

struct variable {
	const char *name;
	struct value value;
	struct variable *outer;
};

/* A block has a copy, so what it declares ends with it. */
struct scope {
	struct template_run *run;
	strings *output;
	struct value dot;
	struct variable *variables;
};

enum { GO_ON, BREAK, CONTINUE };

int template_spend(struct template_run *run, size_t bytes, struct error *err)
{
	run->bytes += bytes;
	if (++run->steps > TEMPLATE_STEPS_MOST || run->bytes > TEMPLATE_BYTES_MOST)
		return fail(err,
			    "a template can take at most %d steps and %d MiB; give the output of "
			    "{{json .}} to another program",
			    TEMPLATE_STEPS_MOST, TEMPLATE_BYTES_MOST >> 20);
	return 0;
}

struct value template_keep(struct template_run *run, json_t *json, bool is_own)
{
	return (struct value){ .json = json_array_append_new(run->made, json) < 0 ? NULL : json,
			       .is_own = is_own };
}

static int find_variable(struct scope *scope, const char *name, struct value **place,
			 struct error *err)
{
	for (struct variable *each = scope->variables; each; each = each->outer) {
		*place = &each->value;
		if (text_equal(each->name, name))
			return 0;
	}
	return fail(err, "there is no variable $%.40s", name);
}

static int set_variable(struct scope *scope, const struct pipeline *pipeline, size_t which,
			struct value value, struct error *err)
{
	const char *name = pipeline->variables.items[which];
	struct value *place;

	if (!pipeline->assigns) {
		struct variable *variable = pool_zeroed(sizeof *variable);

		*variable = (struct variable){ .name = name, .outer = scope->variables };
		scope->variables = variable;
	}
	TRY(find_variable(scope, name, &place, err));
	*place = value;
	return 0;
}

/* Docker's rows have the method .Label, for which ours have an object of that name. */
static int call_label(struct template_call *call, struct error *err)
{
	const char *key =
		call->given.count == 1 ? json_string_value(call->given.items[0].json) : NULL;

	if (!key)
		return fail(err, "write .Label \"KEY\"");
	if (!call->run->is_heading) {
		call->result = value_member(call->run, call->result, key);
		return 0;
	}

	char *heading = pool_copy(strrchr(key, '.') ? strrchr(key, '.') + 1 : key);

	for (char *letter = heading; (letter = strpbrk(letter, "-_"));)
		*letter = ' ';
	call->result = template_keep(call->run, json_text(heading), false);
	return 0;
}

static int run_pipeline(struct scope *scope, const struct pipeline *pipeline, struct value *value,
			struct error *err);

static int evaluate(struct scope *scope, const struct term *term, struct value *value,
		    struct error *err)
{
	struct template_call call = { .run = scope->run };
	struct value *place = &scope->dot;

	TRY(template_spend(scope->run, term->text ? strlen(term->text) : 0, err));
	switch (term->kind) {
	case TERM_STRING:
		*value = template_keep(scope->run, json_string_nocheck(term->text), true);
		break;
	case TERM_LITERAL:
		*value = template_keep(scope->run, json_loads(term->text, JSON_DECODE_ANY, NULL),
				       true);
		break;
	case TERM_VARIABLE:
		if (!text_same(term->text, "."))
			TRY(find_variable(scope, term->text, &place, err));
		*value = *place;
		break;
	case TERM_FUNCTION:
		TRY(template_call(term->function, &call, err));
		*value = call.result;
		break;
	case TERM_PIPELINE:
		TRY(run_pipeline(scope, term->inner, value, err));
		break;
	}
	FOR_EACH (field, term->fields) {
		TRY(template_spend(scope->run, 0, err));
		TRY(value_field(scope->run, value, *field, err));
	}
	return 0;
}

/* `and` and `or` look no further than they must. */
static bool settles(const struct term *first, struct value value)
{
	return first->function && text_equal(first->text, value_is_true(value) ? "or" : "and");
}

/* `piped` is the result of the command before, or NULL. */
static int run_command(struct scope *scope, term_list command, const struct value *piped,
		       struct value *value, struct error *err)
{
	const struct term *first = command.items;
	struct template_call call = { .run = scope->run };

	for (size_t i = 1; i < command.count; i++) {
		TRY(evaluate(scope, &command.items[i], value, err));
		if (settles(first, *value))
			return 0;
		APPEND(call.given, *value);
	}
	if (piped)
		APPEND(call.given, *piped);
	if (first->function)
		TRY(template_call(first->function, &call, err));
	else
		TRY(evaluate(scope, first, &call.result, err));
	if (!first->function && call.given.count) {
		if (!first->fields.count ||
		    !text_equal(first->fields.items[first->fields.count - 1], "Label"))
			return fail(err, "only a function takes arguments, or what a | gives it");
		TRY(call_label(&call, err));
	}
	*value = call.result;
	return 0;
}

static int run_commands(struct scope *scope, const struct pipeline *pipeline, struct value *value,
			struct error *err)
{
	*value = (struct value){ 0 };
	FOR_EACH (command, pipeline->commands) {
		const struct value piped = *value;

		TRY(run_command(scope, *command,
				command == pipeline->commands.items ? NULL : &piped, value, err));
	}
	return 0;
}

static int run_pipeline(struct scope *scope, const struct pipeline *pipeline, struct value *value,
			struct error *err)
{
	TRY(run_commands(scope, pipeline, value, err));
	return pipeline->variables.count ? set_variable(scope, pipeline, 0, *value, err) : 0;
}

/* These return GO_ON, BREAK, CONTINUE or -1. */
static int run_nodes(struct scope scope, node_list nodes, struct error *err);

static int run_condition(struct scope scope, const struct node *node, struct error *err)
{
	struct value value;

	TRY(run_pipeline(&scope, &node->pipeline, &value, err));
	if (!value_is_true(value))
		return run_nodes(scope, node->otherwise, err);
	if (node->kind == NODE_WITH)
		scope.dot = value;
	return run_nodes(scope, node->body, err);
}

static int run_turn(struct scope scope, const struct node *node, json_t *key, struct value element,
		    struct error *err)
{
	const struct value index = template_keep(scope.run, key, false);
	size_t variables = node->pipeline.variables.count;

	TRY(template_spend(scope.run, json_string_length(index.json), err));
	for (size_t i = 0; i < variables; i++)
		TRY(set_variable(&scope, &node->pipeline, i, i + 1 < variables ? index : element,
				 err));
	scope.dot = element;
	return run_nodes(scope, node->body, err);
}

static int run_range(struct scope scope, const struct node *node, struct error *err)
{
	struct value all;
	int flow = GO_ON;

	TRY(run_commands(&scope, &node->pipeline, &all, err));
	if (all.json && !json_is_null(all.json) && !json_is_array(all.json) &&
	    !json_is_object(all.json))
		return fail(err, "range takes a list or a map, not %s", value_kind(all));

	strings keys = value_keys(all);
	size_t count = keys.count + json_array_size(all.json);

	TRY(template_spend(scope.run, keys.count * sizeof all, err));
	for (size_t i = 0; i < count && flow != BREAK; i++) {
		const struct value element =
			keys.count ? value_member(scope.run, all, keys.items[i])
				   : (struct value){ .json = json_array_get(all.json, i),
						     .is_own = all.is_own };

		TRY(flow = run_turn(scope, node,
				    keys.count ? json_text(keys.items[i])
					       : json_integer((json_int_t)i),
				    element, err));
	}
	return count ? GO_ON : run_nodes(scope, node->otherwise, err);
}

static int put(struct scope *scope, const char *text, struct error *err)
{
	TRY(template_spend(scope->run, strlen(text), err));
	APPEND(*scope->output, text);
	return GO_ON;
}

static int run_action(struct scope *scope, const struct node *node, struct error *err)
{
	struct value value;

	TRY(run_pipeline(scope, &node->pipeline, &value, err));
	if (node->pipeline.variables.count)
		return GO_ON;
	/* Escaped once more, as a cut may have left a part of a character. */
	for (const char *rest = value.json ? value_text(value) : "<no value>"; *rest;) {
		size_t length = strcspn(rest, "\n\t");
		size_t breaks = strspn(rest + length, "\n\t");

		TRY(put(scope,
			pool_format("%s%.*s", text_printable(pool_slice(rest, length)), (int)breaks,
				    rest + length),
			err));
		rest += length + breaks;
	}
	return GO_ON;
}

static int run_node(struct scope *scope, const struct node *node, struct error *err)
{
	switch (node->kind) {
	case NODE_TEXT:
		return put(scope, node->text, err);
	case NODE_ACTION:
		return run_action(scope, node, err);
	case NODE_IF:
	case NODE_WITH:
		return run_condition(*scope, node, err);
	case NODE_RANGE:
		return run_range(*scope, node, err);
	default:
		return node->kind == NODE_BREAK ? BREAK : CONTINUE;
	}
}

static int run_nodes(struct scope scope, node_list nodes, struct error *err)
{
	FOR_EACH (node, nodes) {
		int flow = run_node(&scope, node, err);

		if (flow != GO_ON)
			return flow;
	}
	return GO_ON;
}

int template_run(node_list nodes, const json_t *data, bool is_heading, const char **text,
		 struct error *err)
{
	json_auto_t *made = json_array();
	struct template_run run = { .made = made, .is_heading = is_heading };
	struct variable root = { .name = "", .value = { .json = (json_t *)data } };
	strings output = { 0 };
	const struct scope scope = {
		.run = &run, .output = &output, .dot = root.value, .variables = &root
	};
	int result = run_nodes(scope, nodes, err);

	*text = text_join(output, "");
	return result < 0 ? -1 : 0;
}
