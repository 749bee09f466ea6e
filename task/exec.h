/*
 * The supervisor's part in `cordon exec`. It passes the command to init, which forks a process that
 * probes the walls and reports on a start channel. If they hold, the supervisor sends the start
 * message. It never waits for the probes, as the task beside them could make that last.
 *
 * That task can also kill or mislead them, and forge what a witness looks for. So a wall that does
 * not hold here refuses the exec, and does not drain the queue.
 */
#pragma once

#include "task/run.h"

enum { EXECS_MOST = 32 };

struct pending_exec {
	int peer;
	int start; /* the start channel */
	int order;
	int64_t deadline;
};

struct pending_execs {
	struct pending_exec items[EXECS_MOST];
	size_t count;
	bool are_too_late; /* the task was killed, which is why their probes fall silent */
	uint64_t dropped;  /* the count of packets when the first of them began */
};

/* `peer` is about to send its descriptors. Unless this fails, it is taken, and answered later. */
int execs_add(struct run *run, struct pending_execs *execs, int *peer, struct error *err);
/* Fills `count` of them. Returns when it wants to be asked again, even if nothing has happened. */
int64_t execs_watch(const struct pending_execs *execs, struct pollfd *watched);
void execs_serve(struct run *run, struct pending_execs *execs, const struct pollfd *watched);
