/* A sandbox as its supervisor sees it: the other end of launcher/protocol.h. */
#pragma once

#include "launcher/plan.h"
#include "launcher/protocol.h"
#include "task/limits/limits.h"

struct sandbox {
	pid_t setup; /* the setup process, until it has been waited for */
	int setup_channel;
	pid_t init;
	int control;	     /* readable, once the walls stand, only when init is ending */
	struct rusage usage; /* once it has been waited for */
};

#define SANDBOX_NONE ((struct sandbox){ .setup_channel = -1, .control = -1 })

/*
 * One of cordon's programs, to run where a task's code does; the caller closes it. That code can
 * have a process execute /proc/self/exe, and so get hold of the file on the host's writable mount.
 * Landlock forbids that. Without Landlock, or if asked to, this makes a sealed copy in memory.
 */
int sandbox_open_program(const char *name, bool as_copy, struct error *err);

/* Starts cordon-walls, to load while the plan is made. A limit set later will not reach it. */
int sandbox_prepare(struct sandbox *sandbox, struct error *err);
/*
 * Hands it the plan and `fds`, but for FD_ORDER and FD_CONTROL. Returns once the network stands, so
 * that the caller can work while the other walls go up. `limits` is NULL if there are none.
 */
int sandbox_start(struct sandbox *sandbox, struct plan *plan, struct descriptors fds,
		  const struct limits *limits, struct error *err);
int sandbox_await_walls(struct sandbox *sandbox, struct error *err);
void sandbox_signal(const struct sandbox *sandbox, int number);
/* Waits until no process is left in it. Returns the command's exit status, or 128+N. */
int sandbox_wait(struct sandbox *sandbox);
void sandbox_kill(struct sandbox *sandbox);
/* Builds the walls of a bare plan, and runs nothing. `network` is its FD_NETWORK, or -1. */
int sandbox_try(struct plan plan, int network, struct error *err);
