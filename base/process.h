/* Making, naming and ending processes. */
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
/* A process that has been busy rests this long after, in milliseconds. */
#define PROCESS_REST_AFTER 1000
/* Gives the kernel back the heap and the stack that are no longer in use. Not for a thread. */
void process_rest(void);
/* A descriptor that becomes readable when the process ends. */
int process_open(pid_t pid);

/* Within one boot and PID namespace, a pid and a start time name one process for good. */
struct process_id {
	pid_t pid;
	int64_t started; /* in clock ticks since the boot */
};

struct process_facts {
	struct process_id id;
	pid_t parent;
	char state; /* as ps shows it */
	int64_t threads;
	int64_t cpu; /* milliseconds, with those of the children that it has waited for */
};

/* Of a process, or of its `thread` unless that is 0. It sets errno, and uses no pool. */
int process_look(pid_t pid, pid_t thread, struct process_facts *facts);
/* Its state as ps shows it, or 0 if it has ended. */
char process_state(struct process_id id);
int process_identify(pid_t pid, struct process_id *id, struct error *err);
/* This boot and PID namespace: where a stored process_id means something. */
const char *process_realm(void);
/* A stranger that has its pid now is left alone. */
int process_signal(struct process_id id, int number, struct error *err);
/* Raises the limit on open files as far as it goes. Not for a process that starts tasks. */
void process_allow_many_files(void);
/* Kills the process and waits until it is gone. A stranger that has its pid now is left alone. */
int process_kill(struct process_id id, struct error *err);
