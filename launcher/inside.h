/* The processes in a sandbox, in the order in which they come to be. */
#pragma once

#include "launcher/plan.h"
#include "launcher/protocol.h"

/* Process 1. On `setup` come a byte when its ids are mapped, and then the network namespace. */
_Noreturn void init_main(const struct plan *plan, const struct descriptors *fds, int setup);

/* What init, or the parent of an exec, holds while it attends to a command. */
struct attendant {
	const struct plan *plan;
	const struct descriptors *fds;
	int terminal; /* or -1 */
	int listener; /* of the filter, or -1 */
};

/*
 * Behind the walls. Returns the command's exit status, or 125 at once if FD_CONTROL closes; or
 * fails if it cannot start the command's process.
 */
int attend(const struct attendant *own, struct error *err);

/* Process 2, or the like of an exec. It returns only if the command is not to run. */
int command_main(const struct plan *plan, const struct descriptors *fds);

/* In init, after ORDER_EXEC. */
void exec_begin(const struct plan *plan, int control);
