/* Waiting, from another process, for what a task does and for its end. */
#pragma once

#include "task/record.h"

#include <poll.h>

struct vigil {
	int supervisor;
	int folder; /* readable when a file of the task has changed; -1 if that cannot be watched */
	bool heeds_files;
};

#define autoendvigil __attribute__((cleanup(vigil_end)))

struct vigil vigil_begin(struct task *task, bool heeds_files);
void vigil_end(struct vigil *vigil);
/* Sleeps until there may be news, or one of `others` is ready. There can be up to four. */
void vigil_sleep(struct vigil *vigil, struct pollfd *others, size_t count);

/*
 * Waits until the task has ended and its work is saved, and does the saving if its supervisor is
 * gone. Returns the status that `cordon run` had, or would have had. The task's record is then
 * fresh.
 */
int outcome_await(struct task *task, struct error *err);
