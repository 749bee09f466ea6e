/*
 * Makes a running task's refusals heard: it counts them for `cordon ps`, and runs --on-refuse.
 *
 * The first refusal forks a process that runs the command for one host after another. So the
 * supervisor never waits for it, and is free to answer a `cordon allow` that the command sends.
 */
#pragma once

#include "helpers/proxy/decision.h"
#include "task/record.h"

enum { ON_REFUSE_HOSTS_MOST = 20 };

struct refusals {
	const struct task *task;
	const char *command; /* of --on-refuse, or NULL */
	int64_t count;
	strings hosts; /* that the command was told of */
	bool has_left_some_out;
	pid_t notifier;	       /* 0 until it is needed */
	int channel;	       /* to that */
	struct error *trouble; /* shared with it: the last failure of the command */
};

void refusals_count(struct refusals *refusals);
/* For an event that has been logged as `record`. */
void refusals_announce(struct refusals *refusals, const struct egress_event *event,
		       const json_t *record);
/* At the run's end: gives the command a moment to catch up, and tells of any trouble with it. */
void refusals_end(struct refusals *refusals);

/* For another process: how many requests of the task's last run were refused. */
int64_t refusals_of(const struct task *task);
