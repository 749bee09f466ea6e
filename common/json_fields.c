#include "common/json_fields.h"

#include "base/text.h"

typedef LIST(char) any_list;

static unsigned word_number(const char *const *words, const char *word)
{
	for (unsigned i = 0; words[i]; i++)
		if (text_equal(words[i], word))
			return i;
	return 0;
}

static void read_structs(const json_t *array, const struct json_field *field, void *place)
{
	any_list list = { 0 };

	FOR_EACH_ELEMENT (item, array) {
		if (!json_is_string(json_object_get(item, field->fields->key)))
			continue;
		list.items = pool_grow(list.items, list.count, field->size);
		json_to_struct(item, field->fields, list.items + list.count++ * field->size);
	}
	memcpy(place, &list, sizeof list);
}

/* Returns the tags of a structure within. */
static unsigned read_field(const json_t *object, const struct json_field *field, void *place)
{
	const char *key = field->key;
	json_t *value = json_object_get(object, key);

	if (field->form == AS_FLAG || field->form == AS_NULL)
		*(bool *)place = field->form == AS_FLAG ? json_is_true(value) : json_is_null(value);
	else if (field->form == AS_INT)
		*(int *)place = (int)json_get_number(object, key, field->otherwise);
	else if (field->form == AS_NUMBER)
		*(int64_t *)place = json_get_number(object, key, field->otherwise);
	else if (field->form == AS_WORD)
		*(unsigned *)place = word_number(field->words, json_peek_text(object, key));
	else if (field->form == AS_TEXT)
		*(const char **)place = json_get_text(object, key);
	else if (field->form == AS_BYTES)
		*(const char **)place = json_get_bytes(object, key);
	else if (field->form == AS_TEXTS)
		*(strings *)place = json_get_texts(object, key);
	else if (field->form == AS_BYTE_LIST)
		*(strings *)place = json_get_byte_list(object, key);
	else if (field->form == AS_OBJECT)
		*(json_t **)place = json_is_object(value) ? value : NULL;
	else if (field->form == AS_STRUCT)
		return json_to_struct(value, field->fields, place);
	else
		read_structs(value, field, place);
	return 0;
}

unsigned json_to_struct(const json_t *object, const struct json_field *fields, void *base)
{
	unsigned tags = 0;

	for (const struct json_field *field = fields; field->key; field++) {
		tags |= read_field(object, field, (char *)base + field->offset);
		tags |= json_object_get(object, field->key) ? field->tags : 0;
	}
	return tags;
}

static json_t *write_structs(const struct json_field *field, const void *place, unsigned tags)
{
	json_t *array = json_array();
	any_list list;

	memcpy(&list, place, sizeof list);
	for (size_t i = 0; i < list.count; i++)
		json_array_append_new(
			array, json_from_struct(list.items + i * field->size, field->fields, tags));
	return array;
}

static json_t *write_field(const struct json_field *field, const void *place, unsigned tags)
{
	switch (field->form) {
	case AS_FLAG:
		return json_boolean(*(const bool *)place);
	case AS_NULL:
		return *(const bool *)place ? json_null() : NULL;
	case AS_INT:
		return json_integer(*(const int *)place);
	case AS_NUMBER:
		return json_integer(*(const int64_t *)place);
	case AS_WORD:
		return json_text(*(const unsigned *)place ? field->words[*(const unsigned *)place]
							  : NULL);
	case AS_TEXT:
		return json_text(*(const char *const *)place);
	case AS_BYTES:
		return json_bytes(*(const char *const *)place);
	case AS_TEXTS:
		return json_texts(((const strings *)place)->items);
	case AS_BYTE_LIST:
		return json_byte_list(*(const strings *)place);
	case AS_OBJECT:
		return json_incref(*(json_t *const *)place);
	case AS_STRUCT:
		return json_from_struct(place, field->fields, tags);
	default:
		return write_structs(field, place, tags);
	}
}

static bool says_something(const json_t *value)
{
	return json_is_true(value) || json_is_string(value) || json_integer_value(value) ||
	       json_array_size(value) || json_object_size(value);
}

json_t *json_from_struct(const void *base, const struct json_field *fields, unsigned tags)
{
	json_t *object = json_object();

	for (const struct json_field *field = fields; field->key; field++) {
		json_auto_t *value = write_field(field, (const char *)base + field->offset, tags);

		if (value &&
		    ((field->tags & tags) || field->form == AS_NULL || says_something(value)))
			json_object_set(object, field->key, value);
	}
	return object;
}
