/* The filters of `docker ps`. Each label must match, and one value of any other key. */
#pragma once

#include "task/listing.h"

int filters_check(strings filters, struct error *err);
/* For filters that have been checked. */
bool filters_match(strings filters, const struct task_row *task);
bool filters_have(strings filters, const char *key);
