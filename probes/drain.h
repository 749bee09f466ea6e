/*
 * The drain: after a wall has failed, running tasks go on but nothing new starts until a person
 * says so. It is the file drained.json in the state folder, which holds the probe record. The
 * file counts by being there, whatever is in it.
 */
#pragma once

#include "core/json.h"
#include "core/state.h"

/* Fails with 123 while the state folder is drained. */
int drain_check(const struct state *state, struct error *err);
/* The first record stays, if several runs fail at once. */
int drain_begin(const struct state *state, const json_t *record, struct error *err);
/* The record, empty if it cannot be read; NULL if there is no drain. */
json_t *drain_record(const struct state *state);
int drain_end(const struct state *state, struct error *err);
