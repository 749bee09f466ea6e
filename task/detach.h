/*
 * cordon run -d. The supervisor is a child in a session of its own, and there is nothing above it.
 * Until the command starts it speaks to the caller, whose cordon waits and passes signals on.
 */
#pragma once

#include "policy/policy.h"
#include "task/record.h"
#include "task/terminal/output.h"

struct detachment {
	bool on;
	int starter; /* to the caller's cordon */
	int input;   /* with -i, the other end of the supervisor's standard input; else -1 */
	struct output_log log;
};

#define DETACHMENT_NONE ((struct detachment){ .starter = -1, .input = -1 })

/* Returns 0 with `on` set in the new supervisor, and the exit status in the caller's cordon. */
int detach_fork(struct detachment *detachment, bool interactive, struct error *err);
/*
 * Once the command has been started, and the log is open: lets the caller go. `failure` is the
 * status of a command that could not be run, or 0.
 */
void detach_complete(struct detachment *detachment, const struct task *task, int failure);

/*
 * For a task in the foreground that is to outlive the caller's cordon. The supervisor has the
 * caller's streams for as long as that lives, and `starter` hangs up when it is gone. Returns 0
 * with that set in the new supervisor, and the exit status in the caller's cordon.
 */
int detach_fork_behind(struct detachment *detachment, struct error *err);
/* Then: lets go of the streams, so that their reader meets their end. */
void detach_from_streams(struct detachment *detachment);
