/* The list of tasks, as `cordon ps` and `cordon status` show it. */
#pragma once

#include "task/record.h"

/* Appends an object for each task; for the finished ones only with `all`. */
int listing_gather(const struct state *state, bool all, json_t *entries, struct error *err);
void listing_print(const json_t *entries);
/* How long ago a time stamp was, roughly; "-" for none. */
const char *listing_age(const char *stamp);
/* One such entry. */
json_t *listing_describe(const struct task *task);
