/* One run of `cordon run`, as its supervisor holds it. */
#pragma once

#include "policy/invocation.h"
#include "policy/plan/plan.h"
#include "task/agents/logins.h"
#include "task/containers/container.h"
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
#include "task/work/checkout.h"
#include "task/work/kinds.h"

enum run_purpose {
	RUN_PREVIEW,   /* it is planned only, and nothing is made for it */
	RUN_REHEARSAL, /* its walls are built and probed, and then taken back */
	RUN_TASK,
};

struct run {
	enum run_purpose purpose;
	struct policy policy;
	struct policy declared; /* as the records name it: without what a drill adds */
	struct invocation invocation;
	const char *const *command;
	const struct agent *default_agent; /* if the command is that of a profile */
	const char *id;
	int64_t timeout; /* milliseconds, or TIMEOUT_NONE */
	struct state state;
	const struct workspace_kind *kind;
	struct workspace workspace;
	struct worktree worktree;
	struct checkout_start start;
	struct left_out left_out;
	bool is_workspace_complete;
	struct image image;  /* its `root` is NULL for the host's */
	strings new_volumes; /* the anonymous ones that its launch has made */
	struct task task;
	bool has_task;
	const char *authority; /* the broker's certificate, or NULL */
	struct host_survey host;
	struct plan plan;
	const char *plan_rev;
	struct search_result search;
	struct witnesses witnesses;
	struct findings findings;
	bool is_judged; /* by those */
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
	struct login_watch logins;
	int exec_failure;    /* 126 or 127, if a detached container's command could not be run */
	bool is_to_restart;  /* by `docker restart`, so that --rm leaves it */
	bool was_stopped;    /* by `stop`, and not by `kill` or a signal to its client */
	bool is_told_to_end; /* by a signal, so that its restart policy does not count */
	int64_t began;	     /* when the command started */
	int64_t deadline;
	struct streams streams; /* last, as its buffers are */
};

/* A whole run. Returns its exit status. */
int run_task(const struct policy *policy, const struct policy *declared,
	     const struct invocation *invocation, const char *const *command, struct error *err);
/* The task of that run, once it has returned; NULL in a process that was not its supervisor. */
const struct task *run_supervised(void);
/* Builds and probes the walls of a run as for a task, drained or not, and takes it all back. */
int run_rehearse(const struct policy *policy, const struct invocation *invocation,
		 const struct state *state, struct findings *findings, struct error *err);

/* `run` is zeroed, or has been begun before. */
void run_begin(struct run *run, enum run_purpose purpose, const struct policy *policy,
	       const struct invocation *invocation, const char *const *command);
/* The name of the task that it makes. */
const char *run_name(const struct run *run);
/* Goes through the stages that its purpose has. If one fails, those before it are undone. */
int launch(struct run *run, struct error *err);

/* The stages that only write down what is done, and the record of a launch that fails. */
int run_log_start(struct run *run, struct error *err);
/* `*labels` is what the note has as those, for the caller to free. */
struct task_record run_first_note(const struct run *run, json_t **labels);
int run_open_journal(struct run *run, struct error *err);
void run_log_failure(const struct run *run, const struct error *cause);
/* As the log and the journal have them. */
json_t *run_limits(const struct run *run);

/* The stages that probe the walls, in their order. The last one logs the verdicts, or drains. */
int run_set_out_witnesses(struct run *run, struct error *err);
int run_aim_probes(struct run *run, struct error *err);
int run_gather_findings(struct run *run, struct error *err);
int run_check_for_saves(struct run *run, struct error *err);
int run_judge(struct run *run, struct error *err);

struct ending {
	int status;
	enum task_cause cause;
};

/* Relays streams, signals and egress events until every process of the task has ended. */
struct ending supervise(struct run *run);
