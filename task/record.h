/*
 * The task store. A task is the folder tasks/NAME, and what is known about it is its journal,
 * task.jsonl: each line is an object whose fields replace those of the lines before it. A line is
 * one write, so a kill at any moment leaves a journal that can be read.
 *
 * The journal is also the task's lock. It is a POSIX record lock because children do not inherit
 * those, and because it can be looked at without being taken. A process must not open one
 * journal twice, as closing either descriptor would drop the lock.
 */
#pragma once

#include "base/clock.h"
#include "base/process.h"
#include "common/json.h"
#include "common/state.h"
#include "common/task_name.h"

#define TASK_JOURNAL "task.jsonl"

struct task {
	const struct state *state;
	const char *name;
	const char *path;
	int folder;
	int journal; /* -1 if the task was killed before it had one */
	json_t *facts;
	bool is_restored; /* the facts are the spare's (task_spare.h), and not in the journal yet */
};

#define autoclosetask __attribute__((cleanup(task_close)))
#define TASK_CLOSED ((struct task){ .folder = -1, .journal = -1 })

/* Makes the folder and an empty journal, and takes the lock. Fails if the name is taken. */
int task_create(const struct state *state, const char *name, struct task *task, struct error *err);
/* Opens a task and reads its journal. It follows no link. A read-only one cannot be claimed. */
int task_open(const struct state *state, const char *name, struct task *task, struct error *err);
/* The same for a name or a run id that a user gave. */
int task_find(const struct state *state, const char *name, struct task *task, struct error *err);
/* Reads the journal anew, even that of a task which has been deleted since it was opened. */
int task_refresh(struct task *task, struct error *err);
void task_close(struct task *task);
int task_names(const struct state *state, strings *names, struct error *err);

/* Appends `facts`, which it takes over, to the journal. */
int task_note(struct task *task, json_t *facts, struct error *err);
/* The same, and they replace all that was known: the task is about to run again. */
int task_begin_anew(struct task *task, json_t *facts, struct error *err);
/* After a run's first note: keeps what it takes to save its worktree, should that note be lost. */
void task_keep_spare(const struct task *task);
json_t *task_process_fact(struct process_id id);
struct process_id task_process(const struct task *task, const char *key);
/* An object among the facts that holds only while its "deadline" is still the task's; else NULL. */
const json_t *task_fact_of_this_stage(const struct task *task, const char *key);
bool task_is_finished(const struct task *task);

enum task_work {
	WORK_IN_PLACE, /* it ran in place, and its journal has nothing to be saved */
	WORK_UNSAVED,
	WORK_PARTIAL, /* saved, but for something that only its folder has */
	WORK_SAVED,
};

enum task_work task_work(const struct task *task);
/* Whether saving has failed, for all of its work or a part, and is to be tried again. */
bool task_awaits_saving(const struct task *task);

/* After this a finished task is slimmed or deleted. */
#define TASK_WHOLE_FOR DAYS(1)

/* How long after its end the reaper has nothing to do for a finished task; NO_DEADLINE for ever. */
int64_t task_rest(const struct task *task);
bool task_has_worktree(const struct task *task);
/* By --no-workspace. */
bool task_lacks_workspace(const struct task *task);

/* Whether another process holds the lock. */
bool task_is_locked(const struct task *task);
/* Takes the lock and reads the journal anew. Returns 1, or 0 if another process has the task. */
int task_claim(struct task *task, struct error *err);
/* Deletes the folder, the journal last, so that a deletion that is cut short is taken up again. */
int task_delete(struct task *task, struct error *err);
