/*
 * The drain: after a wall has failed, running tasks go on but nothing new starts until a person
 * says so. It is the file drained.json in the state folder, which holds the probe record, with the
 * "policy" and the "directory" of that run. The file counts by being there, whatever is in it.
 */
#pragma once

#include "common/json.h"
#include "common/state.h"
#include "policy/policy.h"

#define DRAIN_FILE "drained.json"

/* Fails with 123 while the state folder is drained. */
int drain_check(const struct state *state, struct error *err);
/*
 * Drains, logs the probe `record`, explains it, and runs the policy's on-drain command. Each is
 * tried whatever becomes of the others. The first record stays in the file, if several runs fail at
 * once.
 */
void drain_begin(const struct state *state, const json_t *record, const struct policy *policy,
		 const char *on_drain);
/* The record, empty if it cannot be read; NULL if there is no drain. */
json_t *drain_record(const struct state *state);
/* Which walls failed, and when. */
const char *drain_cause(const json_t *record);
int drain_end(const struct state *state, struct error *err);
