/*
 * Stops tasks whose supervisors cannot: SIGTERM straight to each of their processes, one grace
 * time for them all, then SIGKILL. The sentence goes into the journal, so that whichever reaper
 * comes to a task next knows the reason, and asks no second time.
 */
#pragma once

#include "common/process_id.h"
#include "task/process_list.h"
#include "task/staleness.h"

struct sentence {
	const char *name;
	enum task_verdict verdict;
	struct process_id supervisor;
	struct process_id init;
	int64_t deadline; /* the journal's; a supervisor that comes back to life sets another */
	int64_t grace_end;
};

typedef LIST(struct sentence) sentences;

/* The verdict that a reaper has passed on the task, or `otherwise`. */
enum task_verdict stopping_recall(const struct task *task, enum task_verdict otherwise);
/* Asks the task's processes to end. It has to be of this realm. */
struct sentence stopping_begin(struct task *task, enum task_verdict verdict, process_list all);
/* Until they have all ended, or had their time. */
void stopping_wait(sentences all);
/* Kills what is left, the supervisor too, unless that has taken the task up again. */
int stopping_finish(const struct state *state, const struct sentence *sentence, struct error *err);
