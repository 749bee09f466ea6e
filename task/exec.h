/*
 * The supervisor's part in `cordon exec`: it hears the probes of the guest's process, and gives it
 * the word. It never waits for them, as the task beside them could make that last.
 *
 * That task can also kill or mislead them, and forge what a witness looks for. So a wall that does
 * not hold here refuses the guest, and does not drain the queue.
 */
#pragma once

#include "task/run.h"

enum { ADMISSIONS_MOST = 32 };

struct admission {
	int peer;
	int gate;
	int order;
	int64_t deadline;
};

struct admissions {
	struct admission pending[ADMISSIONS_MOST];
	size_t count;
	bool are_too_late; /* the task was killed, which is why their probes fall silent */
	uint64_t dropped;  /* the count of packets when the first of them began */
};

/* `peer` is about to send the descriptors of guest.h. Unless this fails, it is taken, and answered
 * later. */
int admission_begin(struct run *run, struct admissions *admissions, int *peer, struct error *err);
/* Fills `count` of them. Returns when it wants to be asked again, even if nothing has happened. */
int64_t admissions_watch(const struct admissions *admissions, struct pollfd *watched);
void admissions_serve(struct run *run, struct admissions *admissions, const struct pollfd *watched);
