/* Naming a process that is not our child, whose pid may be reused, and acting on it. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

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
	int64_t cpu;   /* milliseconds, with those of the children that it has waited for */
	int64_t flags; /* the kernel's PF_* */
};

/* From the text of /proc/PID/stat. It sets errno. */
int process_parse(const char *line, pid_t pid, struct process_facts *facts);
/* Of a process, or of its `thread` unless that is 0. It sets errno, and uses no pool. */
int process_look(pid_t pid, pid_t thread, struct process_facts *facts);
/* Its state as ps shows it, or 0 if it has ended. */
char process_state(struct process_id id);
int process_identify(pid_t pid, struct process_id *id, struct error *err);
/* This boot and PID namespace: where a stored process_id means something. */
const char *process_realm(void);
/* Both leave alone another process that has its pid now. The second waits until it is gone. */
int process_signal(struct process_id id, int number, struct error *err);
int process_kill(struct process_id id, struct error *err);
