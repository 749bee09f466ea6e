/*
 * Whether a task has done nothing for its --idle-timeout: no byte has passed, and its processes
 * have used less than a hundredth of a core and not waited for one.
 *
 * Its supervisor looks ten times in each timeout, and each time overwrites the task's file `pulse`
 * with when it will look next. Once that is past, the reaper looks instead, from pass to pass.
 */
#pragma once

#include "task/process_list.h"
#include "task/record.h"

/* The counters at the start of a stretch of time in which nothing has happened yet. */
struct idle_sample {
	int64_t since;
	int64_t bytes;
	int64_t cpu; /* -1 if it was not measured */
};

struct idleness {
	int64_t timeout; /* milliseconds; 0 for none */
	int64_t due;	 /* when to check next, or NO_DEADLINE */
	struct idle_sample sample;
	bool is_noted; /* in the journal */
	uint64_t bytes_shown;
	int64_t next_showing;
};

/* Just before the command starts. */
void idleness_begin(struct idleness *idleness, int64_t timeout);
/* For when `due` has come. `bytes` is all that has passed its streams and its proxy so far. */
bool idleness_check(struct idleness *idleness, struct task *task, uint64_t bytes);
/* Once the task is being stopped: the reaper is not to take the missing pulse for a hang. */
void idleness_end(struct idleness *idleness, const struct task *task);
/* For cordon exec, whose bytes do not pass the supervisor. */
void idleness_stir(const struct task *task);
/* After each turn of the supervisor, with or without a timeout: keeps idleness_last_life() true. */
void idleness_show_life(struct idleness *idleness, const struct task *task, uint64_t bytes);
/* When a byte last passed, to a second, since 1970; 0 if none has since its first second. */
int64_t idleness_last_life(const struct task *task);

/* Replaces `sample` if `now` shows life. Returns whether it has held for `timeout`. */
bool idle_sample_holds(struct idle_sample *sample, struct idle_sample now, bool wants_to_run,
		       int64_t timeout);

/*
 * For the reaper, of a running task in its realm: whether it is idle while its supervisor does not
 * look. It lists `all` processes if that is empty, and unless `dry` keeps what it saw for next
 * time.
 */
bool idleness_is_unattended(const struct task *task, process_list *all, bool dry);
