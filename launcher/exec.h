/*
 * A guest is a further command in a running task, for `cordon exec`. init forks a process that
 * attends to it as init does to the first, so it has every wall, the filter and the limits by
 * birth.
 *
 * `cordon exec` sends the supervisor these descriptors, which sends them on with a gate of its own.
 * On GUEST_CONTROL goes what sandbox.h says from the struct error on, and last the exit status.
 */
#pragma once

#include "task/sandbox.h"

enum {
	/* First the three streams. */
	GUEST_ORDER = 3, /* a file with the order */
	GUEST_CONTROL,
	GUEST_TERMINAL, /* the channel of pty.h; any descriptor if there is to be no terminal */
	GUEST_GATE,
	GUEST_DESCRIPTORS,
};

struct guest_order {
	strings command;
	strings variables;
	const char *directory; /* NULL for where the first command started */
	bool unheard;
	bool has_terminal;
	struct pty_plan pty;
};

/* Returns the file, or -1 with errno. */
int guest_order_write(const struct guest_order *order);
int guest_order_read(int file, struct guest_order *order, struct error *err);

/* In init, as a job's `admit`. The job's context is a struct command. */
void guest_admit(const struct plan *plan, const struct job *job, int control);
