/*
 * The task store. A task is the folder tasks/NAME, and what is known about it is its journal,
 * task.jsonl: each line is an object whose fields replace those of the lines before it. A line is
 * one write, so a kill at any moment leaves a journal that can be read. Together they make the
 * task's record, and a new line is a note. Only record.c knows their keys.
 *
 * The journal is also the task's lock. It is a POSIX record lock because children do not inherit
 * those, and because it can be looked at without being taken. A process must not open one
 * journal twice, as closing either descriptor would drop the lock.
 */
#pragma once

#include "base/clock.h"
#include "base/process.h"
#include "common/json_fields.h"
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
	HAS_USERS_SAVES = 1 << 10,
	HAS_IN_PLACE = 1 << 11,
	HAS_PRIVATE_GIT = 1 << 12, /* in_place.git */
	HAS_TO_RETRY = 1 << 13,
	HAS_PAUSE = 1 << 16,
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

extern const struct json_field task_unsaved_fields[];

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
	bool no_workspace; /* by --no-workspace */
	json_t *worktree;  /* worktree_fact(), and the part of it that needs no repository: */
	struct task_origin {
		const char *branch, *base, *previous;
		json_t *underlay;
	} origin;
	struct in_place_facts {
		json_t *protection, *git; /* protection_fact(), worktree_fact() */
	} in_place;
	json_t *guarded; /* its "folders" are more protection_fact()s: see task/work/guarded.h */
	json_t *labels;
	json_t *repeat;	   /* the command line: see cli/repeat.h */
	json_t *container; /* of `cordon docker`: see cli/docker/description.c */
	const char *image, *image_digest, *stop_signal;
	int64_t stop_grace, keep;
	bool remove, writable_root;
	bool is_setup;	       /* its files become a snapshot, and are never saved */
	bool anew;	       /* it has run before, or is restored */
	bool restored;	       /* from the spare */
	strings sought, leaks; /* task/work/leak_notes.h */

	/* Of a container: see task/containers/container.h. */
	bool unstarted;		/* it is created, and no run has begun */
	bool has_new_workspace; /* though its folder is an earlier run's */
	bool logged;		/* its output is kept, though it is not detached */
	bool paused;
	int64_t restarts, restart_wait; /* by its policy: how many in a row, and the last wait */
	int64_t restart_due;		/* since 1970; -1 if that is called off */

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
	struct mount_numbers {
		int64_t workspace, home, namespace;
	} mounts; /* see task/own_mounts.h */
	struct task_user {
		const char *name;
		int64_t uid, gid;
	} user;		       /* who it is inside */
	const char *directory; /* in which its command starts */
	const char *root_home; /* home_in_root() */
	const char *policy_rev;
	strings policy;
	json_t *limits;
	bool detached, tty;
	strings ports; /* that it publishes, as "127.0.0.1:41234->5173" */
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
	const char *first_ref, *first_commit; /* in place: the branch that it left */
	enum task_work work;
	const char *error;
	strings output, aside;
	unsaved_paths unsaved;
	bool failed;	  /* to save some of those */
	strings to_retry; /* in place: the git directories of which nothing has come home */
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
	/* For record.c alone. */
	json_t *stored;	  /* the record as it is stored, with any keys of a later release */
	json_t *earlier;  /* the same before task_begin() */
	off_t size_read;  /* of the journal */
	bool is_restored; /* the record is the spare's (spare.h), and not in the journal yet */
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

/* A note has the fields that are not zero, and those that its `has` names. */
#define NOTE(...) (&(const struct task_record){ __VA_ARGS__ })

/* Appends it to the journal. The task's record has it even if that fails. */
int task_note(struct task *task, const struct task_record *note, struct error *err);
/* The first note of a run. It replaces all that was known. */
int task_begin(struct task *task, const struct task_record *note, struct error *err);
/* For a run whose command never started: the journal says again what it said before. */
int task_undo_beginning(struct task *task, struct error *err);
/* Returns once the notes are on the disk. */
int task_sync(const struct task *task, struct error *err);
/* A note as the fields of a record in the audit log, which has the same keys. */
json_t *task_note_for_log(const struct task *task, const struct task_record *note);
/* As they are stored and shown; NULL for WORK_NONE and CAUSE_NONE. */
const char *task_work_name(enum task_work work);
const char *task_cause_name(enum task_cause cause);
bool task_is_finished(const struct task *task);

enum task_work task_work(const struct task *task);
/* Whether saving has failed, for all of its work or a part, and is to be tried again. */
bool task_awaits_saving(const struct task *task);

/* After this a finished task is slimmed or deleted. */
#define TASK_WHOLE_FOR DAYS(1)
/* How late the start of a container that is restarting can be. */
#define TASK_RESTART_ALLOWANCE MINUTES(2)

/* How long after its end the reaper has nothing to do for a finished task; NO_DEADLINE for ever. */
int64_t task_rest(const struct task *task);
bool task_has_worktree(const struct task *task);

/* Whether another process holds the lock. */
bool task_is_locked(const struct task *task);
/* Takes the lock and reads the journal anew. Returns 1, or 0 if another process has the task. */
int task_claim(struct task *task, struct error *err);
/* Deletes the folder, the journal last, so that a deletion that is cut short is taken up again. */
int task_delete(struct task *task, struct error *err);
