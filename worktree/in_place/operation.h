/*
 * An operation is a merge, rebase, cherry-pick, revert or `git am` that has stopped half-way. Git
 * keeps its state as small files in the git directory, some of which name commands to run. In
 * place, a task gets a copy of that state, and what it makes of the copy is hostile.
 *
 *	operation.c		which files there are, and reading them
 *	operation_check.c	what of a task's state may go back; it touches no file
 *	operation_follow.c	bringing the user's repository to that state
 */
#pragma once

#include "worktree/host/repository.h"

/* In origin/: the state as the task got it. */
#define OPERATION_FOLDER "operation"
#define LABELS "refs/rewritten/"

/* What a task may put into a file of the user's state. */
enum state_rule {
	STATE_USERS,	/* nothing: options, and any file that is not known */
	STATE_IDENTITY, /* nothing, and with other contents it is another operation */
	STATE_TEXT,	/* anything: git only shows it, or puts it into a commit */
	STATE_OBJECT,
	STATE_WORDS, /* numbers, object names and keywords */
	STATE_AUTHOR,
	STATE_TODO,
	STATE_PATCH,
	STATE_LABEL_LIST,
	STATE_REF_LIST,
};

struct state_kind {
	const char *pattern;
	enum state_rule rule;
	bool is_ref; /* so it is in a file only without reftables */
};

struct state_file {
	const char *name; /* below the git directory */
	const char *text;
	size_t size;
};

struct operation {
	const struct operation_kind *kind; /* NULL for none, and then there are no files */
	LIST(struct state_file) files;	   /* sorted by name */
};

struct operation_kind {
	const char *sign; /* the file or folder that is there for as long as it lasts */
	const char *name; /* "a merge" */
};

const struct state_kind *state_kind_of(const char *name);
/* The folders that hold nothing but such state, ended by NULL. */
extern const char *const operation_folders[];

/*
 * Reads the state in `folder`, which has no reftables and may be a task's. It follows no link, and
 * takes at most 20,000 files and 256 MiB.
 */
int operation_read(const char *folder, struct owner reader, struct operation *operation,
		   struct error *err);
/* The same for the user's repository. */
int operation_of(const struct repository *source, struct operation *operation, struct error *err);
/* Writes it to a folder that no task has been in. `for_task` leaves out the signing of commits. */
int operation_copy(const struct operation *operation, const char *folder, bool for_task,
		   struct error *err);
/* Sorts the files, and finds the kind. */
void operation_complete(struct operation *operation);
/* NULL if there is none. */
const struct state_file *operation_file(const struct operation *operation, const char *name);
/* Its text without white space around it, or NULL. */
const char *operation_value(const struct operation *operation, const char *name);
/* Either may be NULL. */
bool state_files_equal(const struct state_file *one, const struct state_file *other);
