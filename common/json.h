/* What cordon adds to jansson: strings of any bytes, and files of one object a line. */
#pragma once

#include "base/pool.h"

#include <jansson.h>
#include <stdbool.h>

/* The version of every JSON record that cordon stores, in its "format" field. */
enum { STORED_FORMAT = 1 };
enum { JSON_ONE_LINE = JSON_COMPACT | JSON_ENSURE_ASCII };

/*
 * Unlike jansson's loops, these declare their variables. A value of another type, or NULL, counts
 * as empty. The outer loop runs once, so `break` and `continue` do what they seem to.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define WITH_JSON_CURSOR(cursor, whole) \
	for (json_t * cursor, *cursor##_in = (json_t *)(whole); cursor##_in; cursor##_in = NULL)
#define FOR_EACH_ELEMENT(value, array)                                                        \
	WITH_JSON_CURSOR (value, array)                                                       \
		for (size_t value##_at = 0; (value = json_array_get(value##_in, value##_at)); \
		     value##_at++)
#define FOR_EACH_MEMBER(key, value, object)                                                 \
	WITH_JSON_CURSOR (value, object)                                                    \
		for (const char *key = json_key_after(value##_in, NULL);                    \
		     key && (value = json_object_iter_value(json_object_key_to_iter(key))); \
		     key = json_key_after(value##_in, key))
/* NOLINTEND(bugprone-macro-parentheses) */

/* With NULL, the first key. Gives NULL after the last. */
const char *json_key_after(json_t *object, const char *key);

/* For people to read: valid UTF-8 as it is, anything else escaped. NULL gives null. */
json_t *json_text(const char *text);
json_t *json_texts(const char *const *texts);
/* An object, of texts such as KEY=VALUE. A bare KEY has the empty value. */
json_t *json_pairs(strings pairs);
/* For cordon to read back byte for byte with json_get_bytes(). */
json_t *json_bytes(const char *text);
json_t *json_byte_list(strings texts);

/* A missing field, or one of another type, gives NULL or `otherwise`. Strings go in the pool. */
const char *json_get_text(const json_t *object, const char *key);
/* Not in the pool, but only as lasting as the object; "" if there is none. */
const char *json_peek_text(const json_t *object, const char *key);
const char *json_get_bytes(const json_t *object, const char *key);
strings json_get_texts(const json_t *object, const char *key);
strings json_get_byte_list(const json_t *object, const char *key);
json_int_t json_get_number(const json_t *object, const char *key, json_int_t otherwise);
bool json_get_flag(const json_t *object, const char *key);

/* Indented, on standard output. */
void json_print(const json_t *value);
/* json_dumps(), into the pool. NULL, with errno, for no memory. */
const char *json_dump(const json_t *value, size_t flags);
/* The same as JSON_ONE_LINE, with a newline. */
const char *json_line(const json_t *object);
/*
 * Appends one line in one write to a file that is open with O_RDWR | O_APPEND. A line that a full
 * disk cut short is ended first, so that it does not spoil this one. Returns -1 and sets errno.
 */
int json_append_line(int fd, const json_t *object);
