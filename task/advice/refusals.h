/*
 * Finds out which refusal of the system call filter may have made a command fail.
 *
 * The kernel tells nobody of a refusal but the caller. A seccomp listener would be told, but a
 * process can be under one only, and giving ours up for a task's own would let that pass the very
 * calls that the filter refuses. So this goes by traces, which are hostile and decide nothing: the
 * command's status, its last output, and the programs that it names. The functions are pure.
 */
#pragma once

#include "base/pool.h"

#include <stdbool.h>

/* A set of rows of the table in refusals.c. */
typedef unsigned refusals;

/* Of a program that the filter has ended, and not refused a call. */
enum { REFUSAL_KILLED = 1 };

refusals refusals_in_output(const char *output);
/* What a program asks for. That it ever does so is a guess. */
refusals refusals_in_program(const char *bytes, size_t size);
/* A clause for each, which ends with what to do. */
strings refusals_explain(refusals found, bool has_user_namespaces);
