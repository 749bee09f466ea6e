/*
 * The audit log, audit.jsonl in the state folder: one JSON object a line, in a hash chain.
 *
 * Writers take turns by a lock on audit.head, which also holds the number and hash of the last
 * record. That carries the chain across a rotation, and shows that last lines were removed.
 */
#pragma once

#include "common/state.h"
#include "task/audit/chain.h"

#define AUDIT_LOG "audit.jsonl"
#define AUDIT_HEAD "audit.head"
/* The kind of record that stands for those which a power cut has cost. */
#define AUDIT_GAP "gap"

/* A record with "ts", "kind", "run_id" (unless NULL), then `fields`, which it takes over. */
json_t *audit_record(const char *kind, const char *run_id, json_t *fields);
int audit_append(const struct state *state, const json_t *record, struct error *err);
/* Both at once. */
int audit(const struct state *state, const char *kind, const char *run_id, json_t *fields,
	  struct error *err);
/* Closes what a power cut has left of its end, as the next record would. */
int audit_mend(const struct state *state, struct error *err);
/* Gives the log a name with the time in it; `*rotated` is NULL if there was nothing in it. */
int audit_rotate(const struct state *state, const char **rotated, struct error *err);

/* For readers. `lock` holds the writers off until it is closed; it is -1 if there can be none. */
int audit_hold(const struct state *state, struct link *head, int *lock, struct error *err);
/* Moves `head` on to the last record in the file `fd`, if that is a later one. */
void audit_catch_up(struct link *head, int fd);
/* Of the first `size` bytes of that file: how many make whole lines, or -1. */
off_t audit_whole_size(int fd, off_t size);
/* Of the record that ends there, or 0. */
uint64_t audit_last_number(int fd, off_t size);
/* Whether this is the name of a rotated log, compressed or not. */
bool audit_is_rotated(const char *name);
