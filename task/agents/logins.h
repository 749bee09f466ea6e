/*
 * Keeps the logins of a run's agents fresh, from outside: the supervisor starts `cordon login
 * --refresh`, which is a confined run of its own.
 */
#pragma once

#include "base/clock.h"
#include "policy/agents/login.h"

/* Agents try to refresh by themselves five minutes before the end, and would fail. */
#define LOGIN_REFRESH_BEFORE MINUTES(15)

struct run;

struct login_watch {
	LIST(struct login) logins;
	int64_t due;
	int64_t retry_due, retry_wait;
};

/* A stage. On a terminal, an agent that has neither key nor login is led through one. */
int agent_provide_logins(struct run *run, struct error *err);
/* Returns when to serve it again. It does not wait, and keeps nothing in the pool. */
int64_t login_watch_serve(struct login_watch *watch);
