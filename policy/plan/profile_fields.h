/* Strict readers for a profile's JSON. A null counts as a missing field, as it does for Docker. */
#pragma once

#include "common/json.h"

#include <stdint.h>

int fields_parse(const char *text, json_t **top, struct error *err);
/* Fails unless it is an object with no keys but the words of `known`. */
int fields_check(json_t *object, const char *known, struct error *err);
json_t *fields_get(const json_t *object, const char *key);

/* For a missing field, these leave the result as it is. */
int fields_text(const json_t *object, const char *key, const char **text, struct error *err);
int fields_texts(const json_t *object, const char *key, strings *texts, struct error *err);
int fields_number(const json_t *object, const char *key, uint64_t most, uint64_t *number,
		  struct error *err);

typedef int field_visitor(json_t *item, void *context, struct error *err);
/* Visits each item of a list, and adds the item's place to an error. */
int fields_each(const json_t *object, const char *key, field_visitor *visit, void *context,
		struct error *err);
