/*
 * A task's limits on memory, CPU and processes, and the account of what it used. A limit that was
 * asked for is enforced by a cgroup, or the launch fails; without one, no cgroup is looked at.
 */
#pragma once

#include "launcher/plan.h"
#include "policy/process_policy.h"
#include "task/limits/cgroup.h"

#include <sys/resource.h>

#define CONTAINER_ADVICE "in a container, make " CGROUP_MOUNT " writable, or limit the container"

struct limits {
	struct limit_policy asked;
	int version;			       /* of cgroups; 0 if the task has none */
	const char *folders[CONTROLLER_COUNT]; /* where its use of each is counted, or NULL */
	strings joined;			       /* the cgroups that init enters */
	const char *scope; /* the cgroup of the systemd scope that they are in, or NULL */
};

/* Adds what was asked for to the "limits" of the start record. */
void limits_describe(const struct limit_policy *asked, json_t *fields);
/* In the supervisor, once the task has a journal and before anything is started for it. */
int limits_prepare(struct limits *limits, const struct limit_policy *asked, struct task *task,
		   struct error *err);
/*
 * Those of --ulimit bind the command alone, so that none can fail a probe. But only here, in the
 * supervisor, can root still raise a hard limit.
 */
int ulimits_make_room(const struct process_policy *asked, struct error *err);
void limits_add_to_plan(const struct limits *limits, struct limits_plan *plan);
/* From outside, as for an init that awaits its scope. */
int limits_move_in(const struct limits *limits, pid_t pid, struct error *err);
/*
 * Once init has been waited for, with that `usage`: adds what the task used to `fields`. Returns
 * whether it was the want of memory that gave the command its `status`.
 */
bool limits_account(const struct limits *limits, const struct rusage *usage, int status,
		    json_t *fields);
/* Takes away whatever the journal says was made. The task's processes are gone. */
void limits_release(const struct task *task);

/* For limits.c. The release comes once the task's own cgroup is gone. */
int version1_prepare(struct limits *limits, struct task *task, struct error *err);
int version2_prepare(struct limits *limits, struct task *task, struct error *err);
int version2_release(const struct task *task, struct error *err);
