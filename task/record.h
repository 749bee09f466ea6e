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
#include "common/process_id.h"
#include "common/state.h"
#include "common/task_name.h"

#define TASK_JOURNAL "task.jsonl"

enum task_work {
	WORK_NONE, /* nothing is noted; of task_work(): it has no git directory to be saved */
	WORK_UNSAVED,
	WORK_PARTIAL, /* saved, but for something that only its folder has */
	WORK_SAVED,
};

/* Why its command ended, as docs/audit.md lists them. The last three are the reaper's. */
enum task_cause {
	CAUSE_NONE,
	CAUSE_EXITED,
	CAUSE_STOPPED,
	CAUSE_TIMED_OUT,
	CAUSE_IDLE,
	CAUSE_OUT_OF_MEMORY,
	CAUSE_DISK_LIMIT,
	CAUSE_DISK_FULL,
	CAUSE_FAILED,
	CAUSE_PAST_DEADLINE,
	CAUSE_REBOOTED,
	CAUSE_ORPHANED,
};

/* The fields of which zero is news too. A record says which it has; a note, which it sets. */
enum task_fields {
	HAS_START = 1 << 0, /* started, detached, tty */
	HAS_STATUS = 1 << 1,
	HAS_BRANCH = 1 << 2, /* ref, commit */
	HAS_SUBMODULES = 1 << 3,
	HAS_OUTPUT = 1 << 4,
	HAS_UNSAVED = 1 << 5,
	HAS_FAILURE = 1 << 6, /* error, failed */
	HAS_ASIDE = 1 << 7,
	HAS_SLIMMING = 1 << 8, /* slim, trimmed */
	HAS_STOP_GRACE = 1 << 9,
};

/* A submodule's `path` is relative to the workspace. */
struct saved_branch {
	const char *path;
	const char *ref;
	const char *commit;
};

struct unsaved_path {
	const char *path; /* for people: relative to the workspace, or "~/...", or ".git/..." */
	const char *why;
};

typedef LIST(struct unsaved_path) unsaved_paths;

/* A mount point that cordon made in the task's home; `link` is its text if it is a symlink. */
struct home_point {
	const char *path;
	const char *link;
};

typedef LIST(struct home_point) home_points;

/*
 * What is unknown, or damaged, is zero. Strings and lists are in the pool; a json_t lasts until it
 * is noted anew, or the task is refreshed or closed. Times that are text are clock_stamp()s.
 */
struct task_record {
	unsigned has; /* enum task_fields */

	/* From the beginning of a run. */
	const char *run_id;
	const char *created;
	const char *realm; /* process_realm(), in which its pids and deadlines hold */
	struct process_id supervisor;
	int64_t deadline; /* of its present stage, or NO_DEADLINE */
	strings command;
	const char *workspace;
	bool no_workspace;
	json_t *worktree; /* worktree_fact(), and the part of it that needs no repository: */
	struct task_origin {
		const char *branch, *base, *previous;
	} origin;
	json_t *in_place; /* work_in_place_fact() */
	json_t *labels;
	const char *image, *image_digest, *stop_signal;
	int64_t stop_grace, keep;
	bool remove, writable_root;
	bool anew;	       /* it has run before, or is restored */
	bool restored;	       /* from the spare */
	strings sought, leaks; /* task/work/leak_notes.h */

	/* What was made for it, and has to be undone. */
	const char *home;   /* its path inside */
	home_points points; /* each folder before what is in it */
	strings cgroups;
	const char *scope, *divided_cgroup;
	struct process_id scope_holder;
	bool pinned; /* though its work is saved */

	/* From the start of its command. */
	const char *started;
	struct process_id init;
	const char *policy_rev;
	strings policy;
	json_t *limits;
	bool detached, tty;
	/* These two hold only while their deadline is still the task's. */
	struct idle_watch {
		int64_t timeout, deadline;
	} idleness;
	struct stop_order {
		enum task_cause cause;
		int64_t deadline, grace_end;
	} stop;
	strings saved_by_user; /* task/work/authors.h */
	int64_t processes_gone;

	/* From its end. */
	int status;
	enum task_cause cause;
	json_t *usage;
	const char *ended;

	/* From the saving of its work. */
	const char *ref, *commit;
	LIST(struct saved_branch) submodules;
	const char *first_ref,
		*first_commit; /* in place: the branch that it began on, if it left */
	enum task_work work;
	const char *error;
	strings output, aside;
	unsaved_paths unsaved;
	bool failed; /* to save some of those */
	int64_t failures;
	const char *finished;
	bool slim;	/* the copy of what was saved is deleted, or about to be */
	bool trimmed;	/* what can be made again is deleted */
	bool discarded; /* its deletion has begun */
};

struct task {
	const struct state *state;
	const char *name;
	const char *path;
	int folder;
	int journal; /* -1 if the task was killed before it had one */
	struct task_record record;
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
/* As they are stored and shown; NULL for WORK_NONE and CAUSE_NONE. */
const char *task_work_name(enum task_work work);
const char *task_cause_name(enum task_cause cause);
bool task_is_finished(const struct task *task);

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
