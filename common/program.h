/*
 * Runs another program to its end, never through a shell. It gets a session of its own, so that
 * it can neither prompt on the terminal nor be hit by Ctrl-C half-way, and dies with cordon.
 *
 * This is the one place that starts other people's programs on the host. Neither the program nor
 * what it looks up on PATH can be a file that a task wrote: see common/search_path.h.
 */
#pragma once

#include "base/pool.h"
#include "base/spawn.h"
#include "common/caller.h"
#include "common/string_list.h"

#include <stdio.h>

struct program {
	const char *const *arguments;	/* the first is looked up in `search_path` */
	const char *const *environment; /* NULL for cordon's own */
	const char *directory;		/* NULL for cordon's own */
	const struct owner *user;	/* NULL for the caller */
	const char *input;		/* standard input as bytes, unless `input_fd` is set */
	size_t input_size;
	int input_fd;		 /* 0 for none */
	int output_fd;		 /* 0 to collect standard output */
	int errors_fd;		 /* 0 to collect standard error */
	const char *search_path; /* NULL for the caller's PATH */
	const char *refusal; /* why it must not be run, from a maker that cannot fail; or NULL */
	bool is_confined;    /* behind a git job's walls, whose PATH the host has chosen */
	bool interruptible;  /* a signal to cordon ends it, and is the error */
	int64_t time_limit;  /* in milliseconds; 0 for none */
	size_t output_most;  /* it is ended soon after `output_fd` is longer; 0 for none */
};

struct program_result {
	int status;
	char *output;
	size_t output_size;
	const char *complaint; /* its standard error, as one line of limited length */
};

struct running {
	struct program program;
	pid_t pid;
	int output, errors;
};

/* Makes `items`, each ended by a NUL, its standard input. */
void program_feed(struct program *program, strings items);
/* That program, with `text` as its standard input. NULL is empty. */
static inline struct program program_given(struct program program, const char *text)
{
	program.input = text;
	program.input_size = text ? strlen(text) : 0;
	return program;
}

/* Fails only if the program could not be run to its end; the caller judges the status. */
int program_try(struct program program, struct program_result *result, struct error *err);
/* Fails on a status other than 0 too, with the program's own words. `result` may be NULL. */
int program_run(struct program program, struct program_result *result, struct error *err);
/* Its two halves, for a caller that has other work meanwhile. One that has begun must be finished.
 */
int program_begin(struct program program, struct running *running, struct error *err);
int program_finish(struct running running, struct program_result *result, struct error *err);
/* program_run(), for output that is too long or too frequent to keep in the pool. */
int program_stream(struct program program, FILE **output, struct error *err);
/* The start of what a process wrote to the file `fd`, as one line. */
const char *program_complaint(int fd);
/* The path of one of cordon's own programs, which are installed in one folder; or NULL. */
const char *program_beside(const char *name, struct error *err);
/*
 * That program as an open file, which is kept and is not the caller's to close; or -1. Once it has
 * been asked for, an upgrade of cordon no longer changes what this process starts.
 */
int program_hold(const char *name, struct error *err);
/* Starts it with no arguments and no variables. It has /dev/null where `wanted` has no stream. */
pid_t program_start_own(const char *name, struct spawn wanted, struct error *err);
