/*
 * A sandbox, as its supervisor sees it. init is process 1 in there: it builds the walls, starts the
 * job behind them, and ends when the job does or when the supervisor's end of `control` closes.
 * With init, the kernel ends every process in the sandbox.
 *
 * On `control` go, in this order: a byte when the ids are mapped; the network namespace, when that
 * is ready; back, a struct error that is all zero if the walls stand; then signal numbers to pass
 * on, or ADMIT_A_GUEST.
 */
#pragma once

#include "launcher/pty.h"
#include "policy/plan/plan.h"
#include "task/limits/limits.h"

enum { ADMIT_A_GUEST = -1 };

struct job {
	/*
	 * Runs fully confined, as process 2, with the plan's environment. Returns its exit status.
	 */
	int (*main)(const void *context, int extra);
	const void *context;
	int streams[3];
	int extra;   /* one more descriptor for `main`, or -1 */
	int program; /* and two for a `main` that executes a git job, or 0 */
	int order;
	int handover;	 /* on which the network is handed over (see netns.h), or -1 */
	bool shows_view; /* on `extra`, first of all (see cover_watch.h) */
	bool execs;	 /* `main` execs or ends as soon as the supervisor has spoken or is gone */
	const struct pty_plan *pty;  /* NULL for no terminal */
	const struct limits *limits; /* NULL for none */
	/* Takes what follows ADMIT_A_GUEST on `control`. NULL if nobody is let in. */
	void (*admit)(const struct plan *plan, const struct job *job, int control);
};

struct sandbox {
	pid_t init;
	int control;	     /* readable, once the walls stand, only when init is ending */
	struct rusage usage; /* once it has been waited for */
};

#define SANDBOX_NONE ((struct sandbox){ .control = -1 })

/* Returns once the network stands, so that the caller can work while the other walls go up. */
int sandbox_start(struct plan *plan, const struct job *job, struct sandbox *sandbox,
		  struct error *err);
int sandbox_await_walls(const struct sandbox *sandbox, struct error *err);
void sandbox_signal(const struct sandbox *sandbox, int number);
/* Waits until no process is left in it. Returns the job's exit status, or 128+N. */
int sandbox_wait(struct sandbox *sandbox);
void sandbox_kill(struct sandbox *sandbox);

/* The descriptors of whoever attends to a job. */
struct attendance {
	int control;
	int terminal; /* or -1 */
	int listener; /* of the filter, or -1 */
};

/* In the new process. */
_Noreturn void init_main(const struct plan *plan, const struct job *job, int control);
/* Behind the walls. Returns the job's exit status, or 125 at once if `control` closes. */
int job_attend(const struct plan *plan, const struct job *job, struct attendance own);
