#include "common/json.h"

#include "base/files.h"
#include "base/text.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const char *json_key_after(json_t *object, const char *key)
{
	return json_object_iter_key(
		key ? json_object_iter_next(object, json_object_key_to_iter(key))
		    : json_object_iter(object));
}

json_t *json_text(const char *text)
{
	json_t *string = text ? json_string(text) : json_null();

	return string || !text ? string : json_string(text_printable(text));
}

json_t *json_texts(const char *const *texts)
{
	json_t *array = json_array();

	for (; texts && *texts; texts++)
		json_array_append_new(array, json_text(*texts));
	return array;
}

json_t *json_pairs(strings pairs)
{
	json_t *object = json_object();

	FOR_EACH (pair, pairs) {
		size_t length = strcspn(*pair, "=");
		json_auto_t *key = json_text(pool_slice(*pair, length));

		json_object_set_new(object, json_string_value(key),
				    json_text(*pair + length + ((*pair)[length] == '=')));
	}
	return object;
}

json_t *json_bytes(const char *text)
{
	return text ? json_string(text_encode(text)) : json_null();
}

json_t *json_byte_list(strings texts)
{
	json_t *array = json_array();

	FOR_EACH (text, texts)
		json_array_append_new(array, json_bytes(*text));
	return array;
}

strings json_get_texts(const json_t *object, const char *key)
{
	strings texts = { 0 };

	FOR_EACH_ELEMENT (text, json_object_get(object, key))
		if (json_is_string(text))
			APPEND(texts, pool_copy(json_string_value(text)));
	return texts;
}

strings json_get_byte_list(const json_t *object, const char *key)
{
	strings texts = json_get_texts(object, key);

	FOR_EACH (text, texts)
		*text = text_decode(*text);
	return texts;
}

void json_print(const json_t *value)
{
	json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_ENCODE_ANY);
	putchar('\n');
}

const char *json_get_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? pool_copy(text) : NULL;
}

const char *json_peek_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

const char *json_get_bytes(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text_decode(text) : NULL;
}

json_int_t json_get_number(const json_t *object, const char *key, json_int_t otherwise)
{
	const json_t *value = json_object_get(object, key);

	return json_is_integer(value) ? json_integer_value(value) : otherwise;
}

bool json_get_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

const char *json_dump(const json_t *value, size_t flags)
{
	char *dumped = json_dumps(value, flags);
	const char *text = dumped ? pool_copy(dumped) : NULL;

	free(dumped);
	if (!text)
		errno = ENOMEM;
	return text;
}

const char *json_line(const json_t *object)
{
	const char *text = json_dump(object, JSON_ONE_LINE);

	return text ? pool_format("%s\n", text) : NULL;
}

int json_append_line(int fd, const json_t *object)
{
	struct stat about;
	char last = '\n';
	POOL_SCOPE;

	if (fstat(fd, &about) < 0 ||
	    (about.st_size > 0 && pread(fd, &last, 1, about.st_size - 1) < 0) ||
	    (last != '\n' && write_all(fd, "\n", 1) < 0))
		return -1;

	const char *line = json_line(object);

	return line ? write_all(fd, line, strlen(line)) : -1;
}
