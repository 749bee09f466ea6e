/*
 * The one way to fail. A function that can fail takes a `struct error *` last, fills it in and
 * returns -1. The text says what was tried, on what, and what to do next; only main() prints it.
 * The structure holds no pointers, so that it can be sent from one process to another.
 */
#pragma once

#include "base/status.h"

#include <errno.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

struct error {
	int status;    /* what cordon exits with */
	int code;      /* errno, or 0 */
	char step[32]; /* the set-up step that failed, or "" */
	char text[2048];
};

PRINTF_LIKE(4) void error_set(struct error *err, int status, int code, const char *format, ...);
PRINTF_LIKE(2) void error_prefix(struct error *err, const char *format, ...);
PRINTF_LIKE(2) void error_advise(struct error *err, const char *format, ...);
void error_name_step(struct error *err, const char *step);
/* For one that another process has sent. */
void error_end_texts(struct error *err);

/* These are macros so that the analyzers see the -1. */
#define fail(err, ...) (error_set(err, STATUS_FAILED, 0, __VA_ARGS__), -1)
#define fail_errno(err, ...) (error_set(err, STATUS_FAILED, errno, __VA_ARGS__), -1)
#define fail_status(err, status, ...) (error_set(err, status, 0, __VA_ARGS__), -1)
/* Pass a failure on, with where it happened in front of it, or with the remedy behind it. */
#define fail_within(err, ...) (error_prefix(err, __VA_ARGS__), -1)
#define fail_advising(err, ...) (error_advise(err, __VA_ARGS__), -1)
/* In place of `err`, where the cause of a failure is of no interest. */
#define IGNORED (&(struct error){ 0 })

#define TRY(call)                  \
	do {                       \
		if ((call) < 0)    \
			return -1; \
	} while (0)

/* TRY for a step of the launch, which the message and the audit log then name. Needs `err`. */
#define STEP(name, call)                            \
	do {                                        \
		if ((call) < 0) {                   \
			error_name_step(err, name); \
			return -1;                  \
		}                                   \
	} while (0)
