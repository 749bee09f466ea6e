/*
 * The plain part of Go's templates, for --format: text, {{.A.B}}, {{json .A}}, {{.Label "key"}} and
 * {{index .A "key"}}. Anything else is refused. Values are escaped, as a task may choose them.
 */
#pragma once

#include "common/json.h"

int template_fill(const char *template, const json_t *object, const char **text, struct error *err);

/*
 * Prints a line for each of `rows`. The format can also be "json", "" or "table" (which stand for
 * `usual`), or "table " and a template. `headings` has each field's heading.
 */
int template_print_list(const char *format, const char *usual, const json_t *headings,
			const json_t *rows, struct error *err);
/* Prints the array itself for the formats "" and "json", and otherwise a line for each object. */
int template_print_details(const char *format, const json_t *objects, struct error *err);
