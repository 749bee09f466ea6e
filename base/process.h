/* Making and ending processes. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The kernel gives the machine's first PID namespace this number. */
#define FIRST_PID_NAMESPACE 0xeffffffcU

/* The inode number of one of the caller's namespaces, or 0. */
uint64_t namespace_of_self(const char *kind);

/* Closes every descriptor from 3 up that is not in `keep`, where -1 is ignored. */
int process_close_others(const int *keep, size_t count);
/* The same, and leaves the caller's session, with /dev/null for the standard streams. */
int process_detach(const int *keep, size_t count);
/*
 * Asks for `signal_number` when `parent` dies. A change of uid undoes this, so call it after one.
 */
int process_die_with(pid_t parent, int signal_number);
/* Waits for a child. Returns its exit status, 128+N for signal N, or -1. */
int process_wait(pid_t child);
int process_status(int wait_status);
/* Kills and reaps a child, if `*child` is one, and forgets it. */
void process_end(pid_t *child);
/* A process that has been busy gives its free heap back this long after, in milliseconds. */
#define PROCESS_REST_AFTER 1000
/* A descriptor that becomes readable when the process ends. */
int process_open(pid_t pid);
/* Raises the limit on open files as far as it goes. No task is to inherit that. */
void process_allow_many_files(void);
