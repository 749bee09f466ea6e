/* The audit log, audit.jsonl in the state folder: one JSON object a line, only ever appended to. */
#pragma once

#include "core/json.h"
#include "core/state.h"

/* A record with "ts", "kind", "run_id" (unless NULL), then `fields`, which it takes over. */
json_t *audit_record(const char *kind, const char *run_id, json_t *fields);
int audit_append(const struct state *state, const json_t *record, struct error *err);
/* Both at once. */
int audit(const struct state *state, const char *kind, const char *run_id, json_t *fields,
	  struct error *err);
