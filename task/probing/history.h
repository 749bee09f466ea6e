/* What the audit log says about when a wall came off, and what changed at that point. */
#pragma once

#include "common/json.h"
#include "common/state.h"

/* The last probe record that let its command run, or NULL. */
int history_last_run(const struct state *state, json_t **record, struct error *err);
/*
 * For each wall that ever failed, its latest turn for the worse:
 * {WALL: {"last_held": RECORD or null, "first_failed": RECORD, "holds_again": BOOL}}
 */
int history_turns(const struct state *state, json_t *turns, struct error *err);
/*
 * What differs between two probe records: {FIELD: {"from": OLD, "to": NEW}} for image, runner,
 * policy_rev and plan_rev. With the last two come "policy" and "plan", if their lines are known:
 * {"removed": LINES, "added": LINES}.
 */
int history_changes(const struct state *state, const json_t *before, const json_t *after,
		    json_t *changes, struct error *err);
/* The same in words, one item for each change. */
strings history_describe(const json_t *changes, size_t plan_lines_most);
