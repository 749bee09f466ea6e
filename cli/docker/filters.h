/* The filters of `docker ps`. Each label must match, and one value of any other key. */
#pragma once

#include "common/json.h"

int filters_check(strings filters, struct error *err);
/* For filters that have been checked. */
bool filters_match(strings filters, const json_t *task);
bool filters_have(strings filters, const char *key);
