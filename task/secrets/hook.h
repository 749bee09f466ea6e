/* Runs a mint or a revoke command on the host. */
#pragma once

#include "base/clock.h"
#include "base/pool.h"

#define HOOK_WAIT MINUTES(1)

/* What both commands of one secret are told. */
struct hook_facts {
	const char *run_id;
	const char *task;
	const char *secret;
	int64_t lifetime; /* seconds */
};

struct hook {
	const char *key; /* "mint" or "revoke" */
	const char *command;
	struct hook_facts facts;
	strings environment; /* to which the facts are added */
	int value;	     /* the file that mint prints to, and that revoke reads */
};

/*
 * What the command says on failing is shown, without the value. It is no part of the error, which
 * is logged, as it may hold another credential.
 */
int hook_run(const struct hook *hook, struct error *err);
