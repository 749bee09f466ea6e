/*
 * How git on the host gets the results of the user's filters and merge drivers, none of which may
 * run there. Each is replaced by `cordon --replay`, which only copies bytes: it gives the stored
 * answer to what git asks, or notes the question. Confined jobs answer the questions
 * (task/work/answers.h), and git runs again. So git alone chooses the paths and writes the files.
 *
 * The folder is in the git directory, where the repository's owner can reach it. It has:
 *
 *	asked		a line for each question that had no answer
 *	KEY.0 to .2	its inputs; KEY is the hash of the whole question
 *	KEY.answer	with KEY.conflict beside it if the merge driver left one
 *	KEY.back	what a filter's output was made from, which stands for the opposite answer
 */
#pragma once

#include "worktree/host/repository.h"

#define REPLAY_OPTION "--replay"
#define REPLAY_FOLDER_VARIABLE "CORDON_REPLAY_FOLDER"
#define REPLAY_ASKED "asked"
/* If this file is there, a question is noted even if a KEY.back answers it. */
#define REPLAY_THOROUGH "thorough"

enum action { ACTION_SMUDGE, ACTION_CLEAN, ACTION_MERGE, ACTIONS };
/* A filter has only the first. A merge driver writes its result over the second. */
enum input { INPUT_BASE, INPUT_OURS, INPUT_THEIRS, INPUTS };

extern const char *const action_names[ACTIONS];

struct driver {
	const char *section;	       /* "filter.NAME" or "merge.NAME" */
	const char *commands[ACTIONS]; /* NULL where it has none */
	bool is_process;	       /* they speak git's protocol for long-running filters */
};

struct question {
	const char *key;
	enum action action;
	const struct driver *driver;
	const char *path;
	strings labels;	     /* a merge driver's %L, %S, %X and %Y */
	const char *failure; /* why it has no answer, once that was tried */
};

typedef LIST(struct question) questions;

struct replay {
	struct repository repository;
	strings settings;
	LIST(struct driver) drivers;
	const char *program; /* cordon, for git to start */
	const char *path;
	int folder;    /* locked */
	pid_t sweeper; /* removes it if cordon is killed */
};

#define REPLAY_NONE ((struct replay){ .folder = -1 })
#define autoendreplay __attribute__((cleanup(replay_end)))

/* Reads the repository's settings. Signals wait from here on (base/signals.h). */
int replay_begin(const struct repository *repository, struct replay *replay, struct error *err);
void replay_end(struct replay *replay);

/* As git_knowing_drivers(), with the drivers replayed. */
struct program replay_git_in(const struct replay *replay, const struct repository *repository,
			     strings settings, const char *const *arguments);
/* The same for its own repository. */
struct program replay_git(const struct replay *replay, const char *const *arguments);
/* What git has asked in vain since the last call, each once. */
int replay_take_questions(const struct replay *replay, questions *asked, struct error *err);
/* Writes all of an open file to `name`. Returns -1 and sets errno. */
int replay_copy(int from, int folder, const char *name);

/* The program that git starts. `words` follow REPLAY_OPTION. Returns the exit status. */
int replay_main(const char *const *words, struct error *err);
