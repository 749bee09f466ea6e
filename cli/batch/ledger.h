/*
 * How far a file of tasks has got: batches/KEY.jsonl in the state folder. Each line adds its fields
 * to what is known of one task's "key": its "name" before it is started, "launched" once its
 * command has, its "result", and "told" once that has been printed; and its "element" while Slurm
 * has it. The file is also the batch's lock.
 */
#pragma once

#include "common/state.h"

#define BATCHES "batches"

struct batch_ledger {
	int fd;
	json_t *tasks; /* by their keys, as they were when it was opened */
};

#define autocloseledger __attribute__((cleanup(batch_ledger_close)))
#define LEDGER_CLOSED ((struct batch_ledger){ .fd = -1 })

/* With `afresh` all that it says is forgotten. The code is EAGAIN if another process has it. */
int batch_ledger_open(const struct state *state, const char *key, bool afresh,
		      struct batch_ledger *ledger, struct error *err);
void batch_ledger_close(struct batch_ledger *ledger);
/* It takes `fields` over. A child of the batch may call it too. */
int batch_ledger_note(const struct batch_ledger *ledger, const char *key, json_t *fields,
		      struct error *err);
/* For a child of the batch: what is known of one task by now, or NULL. */
json_t *batch_ledger_look_up(const struct batch_ledger *ledger, const char *key);
