/* The functions of a template: Go's, and those that Docker adds. */
#include "base/text.h"
#include "cli/docker/template/template.h"

#include <ctype.h>

static const char *text_at(const struct template_call *call, size_t place)
{
	return json_string_value(call->given.items[place].json) ?: "";
}

static int give_truth(struct template_call *call, bool truth)
{
	call->result = (struct value){ .json = json_boolean(truth) };
	return 0;
}

/* For text that is put together from value_text()s. */
static int give_own(struct template_call *call, const char *text)
{
	call->result = template_keep(call->run, json_string_nocheck(text), true);
	return 0;
}

/* For what is made of the first argument alone, and is to be trusted as far. */
static int give_changed(struct template_call *call, json_t *json)
{
	call->result = template_keep(call->run, json, call->given.items[0].is_own);
	return 0;
}

static int get_place(struct value value, size_t end, size_t *place, struct error *err)
{
	json_int_t number = json_integer_value(value.json);

	if (!json_is_integer(value.json))
		return fail(err, "it takes an integer, not %s", value_kind(value));
	if (number < 0 || (uint64_t)number >= end)
		return fail(err, "%lld is out of range", number);
	*place = (size_t)number;
	return 0;
}

/* Of `and` and `or`, once none before it has settled the matter. */
static int call_last(struct template_call *call, struct error *err)
{
	(void)err;
	call->result = call->given.items[call->given.count - 1];
	return 0;
}

static int call_not(struct template_call *call, struct error *err)
{
	(void)err;
	return give_truth(call, !value_is_true(call->given.items[0]));
}

static int fail_to_compare(struct value left, struct value right, struct error *err)
{
	return fail(err, "it cannot compare %s with %s", value_kind(left), value_kind(right));
}

static bool is_nil(struct value value)
{
	return !value.json || json_is_null(value.json);
}

static int call_equal(struct template_call *call, struct error *err)
{
	const struct value left = call->given.items[0];
	bool is_equal = false;

	for (size_t i = 1; i < call->given.count && !is_equal; i++) {
		const struct value right = call->given.items[i];

		if (is_nil(left) || is_nil(right))
			is_equal = is_nil(left) && is_nil(right);
		else if (!text_equal(value_kind(left), value_kind(right)) ||
			 json_is_array(left.json) || json_is_object(left.json))
			return fail_to_compare(left, right, err);
		else
			is_equal = json_equal(left.json, right.json);
	}
	return give_truth(call, is_equal == text_equal(call->name, "eq"));
}

#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))

/* lt, le, gt and ge */
static int call_order(struct template_call *call, struct error *err)
{
	const json_t *left = call->given.items[0].json;
	const json_t *right = call->given.items[1].json;
	int order;

	if (json_is_string(left) && json_is_string(right))
		order = strcmp(text_at(call, 0), text_at(call, 1));
	else if (json_is_integer(left) && json_is_integer(right))
		order = ORDER(json_integer_value(left), json_integer_value(right));
	else if (json_is_real(left) && json_is_real(right))
		order = ORDER(json_real_value(left), json_real_value(right));
	else
		return fail_to_compare(call->given.items[0], call->given.items[1], err);
	return give_truth(call,
			  order ? (order < 0) == (call->name[0] == 'l') : call->name[1] == 'e');
}

static size_t length_of(const json_t *json)
{
	return json_string_length(json) + json_array_size(json) + json_object_size(json);
}

static int call_len(struct template_call *call, struct error *err)
{
	const struct value value = call->given.items[0];

	if (!value.json || json_is_number(value.json) || json_is_boolean(value.json))
		return fail(err, "%s has no length", value_kind(value));
	return give_changed(call, json_integer((json_int_t)length_of(value.json)));
}

static int index_once(struct template_run *run, struct value *value, struct value key,
		      struct error *err)
{
	const char *text = json_string_value(value->json);
	size_t place;

	if (json_is_object(value->json) ||
	    (json_is_null(value->json) && value->shape >= SHAPE_MAP)) {
		if (!json_is_string(key.json))
			return fail(err, "a map's key is a string, not %s", value_kind(key));
		*value = value_member(run, *value, json_string_value(key.json));
		return 0;
	}
	if (!text && !json_is_array(value->json))
		return fail(err, "%s has no elements", value_kind(*value));
	TRY(get_place(key, length_of(value->json), &place, err));
	*value = text ? template_keep(run, json_integer((uint8_t)text[place]), false)
		      : (struct value){ .json = json_array_get(value->json, place),
					.is_own = value->is_own };
	return 0;
}

static int call_index(struct template_call *call, struct error *err)
{
	call->result = call->given.items[0];
	for (size_t i = 1; i < call->given.count; i++)
		TRY(index_once(call->run, &call->result, call->given.items[i], err));
	return 0;
}

static int call_slice(struct template_call *call, struct error *err)
{
	const struct value whole = call->given.items[0];
	size_t end = length_of(whole.json);
	size_t start = 0;

	if (call->given.count > 3 ||
	    !(json_is_string(whole.json) || json_is_array(whole.json) || whole.shape == SHAPE_LIST))
		return fail(err, "it takes a string or a list, a start and an end");
	if (call->given.count > 2)
		TRY(get_place(call->given.items[2], end + 1, &end, err));
	if (call->given.count > 1)
		TRY(get_place(call->given.items[1], end + 1, &start, err));
	if (json_is_string(whole.json))
		return give_changed(call,
				    json_stringn_nocheck(text_at(call, 0) + start, end - start));

	json_t *part = json_array();

	while (start < end)
		json_array_append(part, json_array_get(whole.json, start++));
	return give_changed(call, part);
}

/* print has a blank only where neither neighbour is a string; println has one everywhere. */
static int call_print(struct template_call *call, struct error *err)
{
	bool is_line = text_equal(call->name, "println");
	strings pieces = { 0 };

	(void)err;
	FOR_EACH (value, call->given) {
		if (value > call->given.items &&
		    (is_line || !(json_is_string(value->json) || json_is_string(value[-1].json))))
			APPEND(pieces, " ");
		APPEND(pieces, value_text(*value));
	}
	APPEND(pieces, is_line ? "\n" : "");
	return give_own(call, text_join(pieces, ""));
}

static int call_json(struct template_call *call, struct error *err)
{
	const struct value value = call->given.items[0];
	json_auto_t *shown = json_is_string(value.json) ? json_text(text_at(call, 0))
							: json_copy(value.json ?: json_null());

	/* It stands for a method. */
	if (value.shape == SHAPE_PLAIN && json_is_object(json_object_get(shown, "Label")))
		json_object_del(shown, "Label");

	const char *text =
		json_dump(shown, JSON_ONE_LINE | JSON_ENCODE_ANY |
					 (value.shape >= SHAPE_MAP ? JSON_SORT_KEYS : 0));
	strings pieces = { 0 };

	if (!text)
		return fail(err, "a string is not UTF-8");
	/* jansson leaves DEL as it is, and escaped for a terminal that would be no JSON. */
	for (char *rest = pool_copy(text); rest;)
		APPEND(pieces, strsep(&rest, "\x7f"));
	return give_own(call, text_join(pieces, "\\u007F"));
}

static int call_join(struct template_call *call, struct error *err)
{
	const struct value list = call->given.items[0];
	const char *separator = value_text(call->given.items[1]);
	strings pieces = { 0 };

	if (!json_is_array(list.json) && !json_is_null(list.json))
		return fail(err, "it takes a list, not %s", value_kind(list));
	FOR_EACH_ELEMENT (element, list.json) {
		TRY(template_spend(call->run, strlen(separator), err));
		APPEND(pieces,
		       value_text((struct value){ .json = element, .is_own = list.is_own }));
	}
	return give_own(call, text_join(pieces, separator));
}

static int call_split(struct template_call *call, struct error *err)
{
	const char *rest = text_at(call, 0);
	const char *separator = text_at(call, 1);
	json_t *pieces = json_array();

	give_changed(call, pieces);
	while (separator[0] || rest[0]) {
		const char *end = separator[0] ? strstr(rest, separator) : rest + 1;

		while (!separator[0] && ((uint8_t)*end & 0xc0) == 0x80)
			end++;
		TRY(template_spend(call->run, 0, err));
		json_array_append_new(pieces, json_stringn_nocheck(rest, end ? (size_t)(end - rest)
									     : strlen(rest)));
		if (!end)
			break;
		rest = end + strlen(separator);
	}
	return 0;
}

/* lower, upper and title, of ASCII */
static int call_case(struct template_call *call, struct error *err)
{
	uint8_t *text = (uint8_t *)pool_copy(text_at(call, 0));
	bool is_in_word = false;

	(void)err;
	for (uint8_t *letter = text; *letter; letter++) {
		if (text_equal(call->name, "lower"))
			*letter = (uint8_t)tolower(*letter);
		else if (text_equal(call->name, "upper") || !is_in_word)
			*letter = (uint8_t)toupper(*letter);
		is_in_word = isalnum(*letter) || *letter == '_' || *letter >= 0x80;
	}
	return give_changed(call, json_string_nocheck((char *)text));
}

static int call_pad(struct template_call *call, struct error *err)
{
	const char *text = text_at(call, 0);
	size_t before;
	size_t behind;

	TRY(get_place(call->given.items[1], TEMPLATE_MOST, &before, err));
	TRY(get_place(call->given.items[2], TEMPLATE_MOST, &behind, err));
	if (text[0])
		text = pool_format("%*s%s%*s", (int)before, "", text, (int)behind, "");
	return give_changed(call, json_string_nocheck(text));
}

static int call_truncate(struct template_call *call, struct error *err)
{
	size_t most;

	TRY(get_place(call->given.items[1], SIZE_MAX, &most, err));
	return give_changed(
		call, json_stringn_nocheck(text_at(call, 0), strnlen(text_at(call, 0), most)));
}

/* clang-format off */
static const struct template_function functions[] = {
	{ "and", "v*", call_last },
	{ "or", "v*", call_last },
	{ "not", "v", call_not },
	{ "eq", "vv*", call_equal },
	{ "ne", "vv", call_equal },
	{ "lt", "vv", call_order },
	{ "le", "vv", call_order },
	{ "gt", "vv", call_order },
	{ "ge", "vv", call_order },
	{ "len", "v", call_len },
	{ "index", "v*", call_index, .keeps_heading = true },
	{ "slice", "v*", call_slice, .keeps_heading = true },
	{ "print", "*", call_print },
	{ "println", "*", call_print },
	{ "printf", "s*", template_printf },
	{ "json", "v", call_json, .keeps_heading = true },
	{ "join", "vs", call_join, .keeps_heading = true },
	{ "split", "ss", call_split, .keeps_heading = true },
	{ "lower", "s", call_case, .keeps_heading = true },
	{ "upper", "s", call_case, .keeps_heading = true },
	{ "title", "s", call_case, .keeps_heading = true },
	{ "pad", "sii", call_pad },
	{ "truncate", "si", call_truncate, .keeps_heading = true },
};
/* clang-format on */

const struct template_function *template_function_named(const char *name)
{
	for (size_t i = 0; i < COUNT(functions); i++)
		if (text_equal(functions[i].name, name))
			return &functions[i];
	return NULL;
}

static int check_arguments(const char *takes, value_list given, struct error *err)
{
	size_t least = strcspn(takes, "*");

	if (given.count < least || (given.count > least && !takes[least]))
		return fail(err, "it takes %s%s", takes[least] ? "at least " : "",
			    text_counted((int64_t)least, "argument"));
	FOR_EACH (value, given)
		if (*takes && *takes++ == 's' && !json_is_string(value->json))
			return fail(err, "it takes a string, not %s", value_kind(*value));
	return 0;
}

/* Roughly the memory that printing it takes. */
/* It recurs no deeper than jansson has read. */
static size_t weight_of(const json_t *json)
{
	size_t weight = sizeof(struct value) + json_string_length(json);

	FOR_EACH_ELEMENT (element, json)
		weight += weight_of(element);
	FOR_EACH_MEMBER (key, member, json)
		weight += strlen(key) + weight_of(member);
	return weight;
}

int template_call(const struct template_function *function, struct template_call *call,
		  struct error *err)
{
	call->name = function->name;
	if (call->run->is_heading && function->keeps_heading && call->given.count)
		return give_changed(call, json_incref(call->given.items[0].json));
	FOR_EACH (value, call->given)
		TRY(template_spend(call->run, weight_of(value->json), err));
	if (check_arguments(function->takes, call->given, err) < 0 || function->call(call, err) < 0)
		return fail_within(err, "%s", function->name);
	return template_spend(call->run, json_string_length(call->result.json), err);
}
