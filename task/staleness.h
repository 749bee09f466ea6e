/* What the reaper should do about a task, decided from plain facts. */
#pragma once

#include "task/record.h"

struct task_signs {
	bool locked;
	bool recorded;	/* its journal has a first line */
	bool unstarted; /* it is a container that waits for its first run */
	bool finished;
	bool rebooted; /* since it began */
	bool awaits_saving;
	int64_t rest;	   /* see task_rest() */
	int64_t time_left; /* to its deadline; NO_DEADLINE for none, or one on another clock */
	int64_t age;	   /* since it finished; if it is not recorded, since its folder changed */
};

enum task_verdict {
	TASK_HEALTHY,
	TASK_OVERDUE,	/* past its deadline, though its supervisor still exists */
	TASK_IDLE,	/* likewise idle; only idleness.h can tell */
	TASK_REBOOTED,	/* it never finished, and began in an earlier boot */
	TASK_ORPHANED,	/* it never finished, and nobody holds its lock */
	TASK_HALF_MADE, /* its supervisor died before it wrote anything */
	TASK_UNSAVED,	/* it finished, but its work was not saved */
	TASK_EXPIRED,	/* its rest is over; what is in its folder decides whether it goes */
	TASK_AGED,	/* what such a task turns out to be if it has to stay, slimmed */
	TASK_UNREVOKED, /* of a pending revocation, which may outlive its task */
};

extern const struct verdict_traits {
	const char *reason; /* for the audit log */
	const char *told;   /* for people */
	const char *action;
	enum task_cause cause; /* if it ends the task */
} task_verdicts[];

/* As `cordon ps` shows it. */
enum task_state {
	STATE_STARTING,
	STATE_RUNNING,
	STATE_SAVING,
	STATE_STALE, /* its supervisor is gone, or overdue */
	STATE_UNSAVED,
	STATE_FINISHED,
	STATE_CREATED, /* by `docker create` */
};

enum task_state task_state(const struct task *task);
const char *task_state_name(enum task_state state);
struct task_signs task_signs(const struct task *task);
enum task_verdict judge_task(const struct task_signs *signs);
/* Whether that process_realm(), which may be NULL, is from before the last boot. */
bool is_of_another_boot(const char *realm);
/* Whether the processes in its journal are of this boot and this PID namespace. */
bool task_is_of_this_realm(const struct task *task);
