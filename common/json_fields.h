/* A structure as a JSON object, by a table of its fields that ends with a zeroed row. */
#pragma once

#include "common/json.h"

enum json_form {
	AS_FLAG,      /* bool */
	AS_NULL,      /* bool: whether the value is null */
	AS_INT,	      /* int, or pid_t */
	AS_NUMBER,    /* int64_t */
	AS_WORD,      /* an enum, by `words` */
	AS_TEXT,      /* const char *; see json_text() */
	AS_BYTES,     /* const char *; see json_bytes() */
	AS_TEXTS,     /* strings */
	AS_BYTE_LIST, /* strings */
	AS_OBJECT,    /* json_t *: an object that another module reads; borrowed */
	AS_STRUCT,    /* a structure of `fields` */
	AS_STRUCTS,   /* a LIST() of them, each of `size` bytes and with a string first */
};

struct json_field {
	const char *key;
	enum json_form form;
	size_t offset;
	unsigned tags;		  /* bits, to which the table's owner gives a meaning */
	int64_t otherwise;	  /* for a number that is missing */
	const char *const *words; /* ends with NULL; the first is "", which stands for any other */
	const struct json_field *fields;
	size_t size;
};

/*
 * Sets every field. One that is missing, or of another type, is zero or `otherwise`. Strings and
 * lists go in the pool. Returns the tags of the keys that are there, whatever their types.
 */
unsigned json_to_struct(const json_t *object, const struct json_field *fields, void *base);
/* A field that is zero or empty is left out, unless it has one of those `tags`. */
json_t *json_from_struct(const void *base, const struct json_field *fields, unsigned tags);
