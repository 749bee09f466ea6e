/*
 * A visit to a container's files, as its task has them: the mount namespace itself, with every
 * cover and read-only flag, and not a second idea of what those would be.
 *
 * A supervisor lends that of a running one. For any other, the visit is a start that is rehearsed:
 * it holds the task's lock, builds and probes the walls, runs no command, and takes it all back.
 */
#pragma once

#include "policy/invocation.h"
#include "policy/policy.h"
#include "task/record.h"

struct run;

struct view {
	const struct task *task;
	int namespace;
	bool is_running;  /* or paused */
	strings fleeting; /* writable mounts whose changes would not outlast the visit */
};

struct visit {
	int (*call)(const struct view *view, void *context, struct error *err);
	void *context;
};

/* After task_await_running() has returned 1. */
int visit_running(const struct task *task, const struct visit *visit, struct error *err);
/* In place of run_task(), for an invocation whose order has a visit. */
int visit_stopped(struct run *run, const struct policy *policy, const struct invocation *invocation,
		  const char *const *command, struct error *err);

/* For the launch. Its two stages do nothing for any other run. */
bool run_is_visit(const struct run *run);
int visit_amend_plan(struct run *run, struct error *err);
int visit_pay(struct run *run, struct error *err);
