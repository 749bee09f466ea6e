/* One run of `cordon run`, as its supervisor holds it. */
#pragma once

#include "policy/invocation.h"
#include "policy/plan/plan.h"
#include "task/covers/watch.h"
#include "task/detach.h"
#include "task/idleness.h"
#include "task/network/egress.h"
#include "task/probing/own.h"
#include "task/record.h"
#include "task/sandbox.h"
#include "task/secrets/secrets.h"
#include "task/storage.h"
#include "task/terminal/terminal.h"

struct run {
	struct policy policy;
	struct policy declared; /* as the records name it: without what a drill adds */
	struct invocation invocation;
	const char *const *command;
	const char *id;
	int64_t timeout; /* milliseconds, or TIMEOUT_NONE */
	struct state state;
	struct workspace workspace;
	struct worktree worktree;
	struct in_place in_place;
	struct image image; /* its `root` is NULL for the host's */
	struct task task;
	bool is_resumed;
	bool is_preview; /* it is planned only, and nothing is made for it */
	struct host_survey host;
	struct plan plan;
	const char *plan_rev;
	struct search_result search;
	struct witnesses witnesses;
	struct sandbox sandbox;
	struct cover_watch covers;
	struct egress egress;
	struct secrets secrets;
	struct terminal terminal;
	struct detachment detachment;
	int start_channel; /* to the process that probes, and then becomes the command */
	int control;	   /* the control socket, while the command runs */
	struct limits limits;
	struct storage storage;
	struct idleness idleness;
	int64_t began; /* when the command started */
	int64_t deadline;
	struct streams streams; /* last, as its buffers are */
};

/* A whole run. Returns its exit status. */
int run_task(const struct policy *policy, const struct policy *declared,
	     const struct invocation *invocation, const char *const *command, struct error *err);
/* Builds and probes the walls of a run as for a task, drained or not, and takes it all back. */
int run_rehearse(const struct policy *policy, const struct invocation *invocation,
		 const struct state *state, struct findings *findings, struct error *err);

/* The steps that a preview shares with a launch. `run` starts out zeroed. */
void run_begin(struct run *run, const struct policy *policy, const struct policy *declared,
	       const struct invocation *invocation, const char *const *command);
int run_find_workspace(struct run *run, struct error *err);
int run_find_root(struct run *run, struct error *err);
/* `authority` is the broker's certificate, or NULL. */
int launch_plan(struct run *run, const char *authority, struct error *err);

/* Builds the walls and probes them. The command has not started when this returns. */
int launch_probe(struct run *run, struct findings *findings, struct error *err);
/* Logs the verdicts; then drains, or starts the command. */
int launch_command(struct run *run, const struct findings *findings, struct error *err);
/* As the log and the journal have them. */
json_t *run_limits(const struct run *run);

struct ending {
	int status;
	enum task_cause cause;
};

/* Relays streams, signals and egress events until every process of the task has ended. */
struct ending supervise(struct run *run);
