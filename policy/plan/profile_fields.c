#include "policy/plan/profile_fields.h"

#include "base/text.h"

#include <stdlib.h>

/* jansson's integers are signed, and a mask can have all 64 bits. So long ones go in quotes. */
enum { LONG_DIGITS = 19 };

static size_t length_of_string(const char *text)
{
	size_t length = 1;

	while (text[length] && text[length] != '"')
		length += text[length] == '\\' && text[length + 1] ? 2 : 1;
	return length + (text[length] != '\0');
}

static const char *quote_long_numbers(const char *text)
{
	char *quoted = pool_zeroed(strlen(text) + strlen(text) / LONG_DIGITS * 2 + 1);

	for (char *end = quoted; *text;) {
		size_t digits = strspn(text, TEXT_DIGITS);
		size_t length = *text == '"' ? length_of_string(text) : digits ? digits : 1;
		size_t quotes = digits >= LONG_DIGITS;

		end = mempcpy(mempcpy(mempcpy(end, "\"", quotes), text, length), "\"", quotes);
		text += length;
	}
	return quoted;
}

int fields_parse(const char *text, json_t **top, struct error *err)
{
	json_error_t fault;

	*top = json_loads(quote_long_numbers(text), JSON_REJECT_DUPLICATES, &fault);
	return *top ? 0 : fail(err, "line %d is not valid JSON: %s", fault.line, fault.text);
}

int fields_check(json_t *object, const char *known, struct error *err)
{
	strings keys = text_words(known);
	const char *key;
	json_t *value;

	if (!json_is_object(object))
		return fail(err, "write an object, in braces");
	strings_sort_unique(&keys);
	json_object_foreach (object, key, value)
		if (!strings_contain(keys, key))
			return fail(err, "the key '%.100s' is not supported; there are %s", key,
				    text_join(keys, ", "));
	return 0;
}

json_t *fields_get(const json_t *object, const char *key)
{
	json_t *value = json_object_get(object, key);

	return json_is_null(value) ? NULL : value;
}

int fields_text(const json_t *object, const char *key, const char **text, struct error *err)
{
	const json_t *value = fields_get(object, key);

	if (value && !json_is_string(value))
		return fail(err, "%s must be a string", key);
	if (value)
		*text = pool_copy(json_string_value(value));
	return 0;
}

static int take_text(json_t *item, void *context, struct error *err)
{
	strings *texts = context;

	if (!json_is_string(item) || !json_string_length(item))
		return fail(err, "write a name, in quotes");
	APPEND(*texts, pool_copy(json_string_value(item)));
	return 0;
}

int fields_texts(const json_t *object, const char *key, strings *texts, struct error *err)
{
	return fields_each(object, key, take_text, texts, err);
}

int fields_number(const json_t *object, const char *key, uint64_t most, uint64_t *number,
		  struct error *err)
{
	const json_t *value = fields_get(object, key);
	const char *digits = json_is_integer(value) ? pool_format("%lld", json_integer_value(value))
			     : json_string_length(value) >= LONG_DIGITS ? json_string_value(value)
									: "";

	if (!value)
		return 0;
	errno = 0;
	*number = strtoull(digits, NULL, 10);
	if (!text_made_of(digits, TEXT_DIGITS) || errno || *number > most)
		return fail(err, "%s must be a whole number from 0 to %llu", key,
			    (unsigned long long)most);
	return 0;
}

int fields_each(const json_t *object, const char *key, field_visitor *visit, void *context,
		struct error *err)
{
	const json_t *list = fields_get(object, key);
	size_t index;
	json_t *item;

	if (list && !json_is_array(list))
		return fail(err, "%s must be a list", key);
	json_array_foreach (list, index, item)
		if (visit(item, context, err) < 0)
			return fail_within(err, "%s[%zu]", key, index);
	return 0;
}
