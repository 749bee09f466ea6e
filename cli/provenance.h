/* The settings of a policy as they were written, each with where it came from. */
#pragma once

#include "common/json.h"
#include "policy/parser.h"

/* Notes every setting that is taken from now on. */
void provenance_begin(void);
/* Objects with "key", "value" and "origin", without those that a later one replaced. No password,
 * and the values of variables only if asked for. */
json_t *provenance_of(const struct policy *policy, bool with_values);
void provenance_print(const json_t *settings);
