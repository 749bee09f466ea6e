/* One run of `cordon run`, as its supervisor holds it. */
#pragma once

#include "core/task.h"
#include "launcher/egress.h"
#include "launcher/sandbox.h"
#include "launcher/streams.h"
#include "probes/witness.h"

struct run {
	struct policy policy;
	const char *const *command;
	const char *id;
	int64_t timeout; /* milliseconds, or TIMEOUT_NONE */
	struct state state;
	struct workspace workspace;
	struct worktree worktree;
	struct in_place in_place;
	struct task task;
	struct plan plan;
	struct witnesses witnesses;
	struct sandbox sandbox;
	struct egress egress;
	struct streams streams;
	int64_t deadline;
};

/* Builds the walls, probes them, logs the verdicts, and only then starts the command. */
int launch(struct run *run, struct error *err);

struct ending {
	int status;
	const char *cause; /* "exited", "timed_out", "stopped" or "failed" */
};

/* Relays streams, signals and egress events until every process of the task has ended. */
struct ending supervise(struct run *run);
