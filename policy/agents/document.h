/*
 * An agent's settings file as a JSON object, whichever format it is in. The text is the user's, or
 * what a task left. A byte order mark, CRLF, comments and trailing commas are all taken.
 */
#pragma once

#include "common/json.h"

enum { DOCUMENT_DEPTH_MOST = 32 };

/* TOML if `name` ends with ".toml", else JSON. NULL if it cannot be read; `err` has the line. */
json_t *document_parse(const char *name, const char *text, struct error *err);
const char *document_print(const char *name, const json_t *document);

/* Of the members of `path`, such as "tokens/access_token". NULL if there is none. */
json_t *document_get(const json_t *document, const char *path);
/* Takes `value` over, and makes the objects on the way. NULL deletes the member. */
void document_set(json_t *document, const char *path, json_t *value);

/* The members that match one of `patterns`. The paths of the others are added to `rest`. */
json_t *document_pick(const json_t *document, const char *patterns, strings *rest);
/* Makes in `document` the changes that lead from `before`, which may be NULL, to `now`. */
void document_follow(json_t *document, const json_t *before, const json_t *now);

/* toml.c. A date becomes a string. */
json_t *toml_parse(const char *text, struct error *err);
const char *toml_print(const json_t *table);
