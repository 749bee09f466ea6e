/* What cordon adds to jansson: strings of any bytes, and files of one object a line. */
#pragma once

#include "base/pool.h"

#include <jansson.h>
#include <stdbool.h>

/* The version of every JSON record that cordon stores, in its "format" field. */
enum { STORED_FORMAT = 1 };

/* For people to read: valid UTF-8 as it is, anything else escaped. NULL gives null. */
json_t *json_text(const char *text);
json_t *json_texts(const char *const *texts);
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
/* One line of pure ASCII with its newline, to be freed; NULL for no memory. */
char *json_line(const json_t *object);
/*
 * Appends one line in one write to a file that is open with O_RDWR | O_APPEND. A line that a full
 * disk cut short is ended first, so that it does not spoil this one. Returns -1 and sets errno.
 */
int json_append_line(int fd, const json_t *object);
