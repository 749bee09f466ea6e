/*
 * Stops tasks whose supervisors cannot: SIGTERM straight to each of their processes, one grace
 * time for them all, then SIGKILL. The order goes into the journal, so that whichever reaper
 * comes to a task next knows the reason, and asks no second time.
 */
#pragma once

#include "task/process_list.h"
#include "task/staleness.h"

struct stopping {
	const char *name;
	enum task_verdict verdict;
	struct process_id supervisor;
	struct process_id init;
	int64_t deadline; /* the journal's; a supervisor that comes back to life sets another */
	int64_t grace_end;
};

typedef LIST(struct stopping) stopping_list;

/* The verdict that a reaper is stopping the task for, or `otherwise`. */
enum task_verdict stopping_recall(const struct task *task, enum task_verdict otherwise);
/* Asks the task's processes to end. It has to be of this realm. */
struct stopping stopping_begin(struct task *task, enum task_verdict verdict, process_list all);
/* Until they have all ended, or had their time. */
void stopping_wait(stopping_list all);
/* Kills what is left, the supervisor too, unless that has taken the task up again. */
int stopping_finish(const struct state *state, const struct stopping *stop, struct error *err);
