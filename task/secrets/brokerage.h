/* The supervisor's side of cordon-broker: it starts it, gives it the values, and logs its events.
 */
#pragma once

#include "helpers/broker/protocol.h"
#include "policy/secret_value.h"
#include "task/network/egress_log.h"

struct brokerage {
	pid_t pid;
	int channel;
	int proxys_end; /* until the proxy has it */
	rule_list sites;
	secret_values values; /* the broker's, in its order */
	const struct egress_log *log;
	const char *probe_path; /* refusals of it are the probes' own */
	struct {
		int64_t logged;
		int64_t unlogged;
	} passed, refused;
	strings refusals;   /* the first few that differ, for the summary */
	strings hints;	    /* likewise, of placeholders that went out as they were */
	strings websockets; /* likewise, of those that were refused */
	bool is_used;	    /* some value has gone out */
};

#define BROKERAGE_NONE ((struct brokerage){ .channel = -1, .proxys_end = -1 })

/* Starts it if a secret needs it, and returns at once. */
int brokerage_start(struct brokerage *brokerage, const struct policy *policy, secret_values values,
		    struct error *err);
/* `authority` is the certificate for the task to trust; NULL if there is no broker. */
int brokerage_await(struct brokerage *brokerage, const char **authority, struct error *err);
int brokerage_give_values(const struct brokerage *brokerage, struct error *err);
/* For when `channel` is readable. */
void brokerage_serve(struct brokerage *brokerage);
/* For the run's summary. `is_troubled` says that the task failed, and had sent something. */
void brokerage_tell(const struct brokerage *brokerage, bool is_troubled);
/* Ends it, and logs the events that were still on their way. */
void brokerage_stop(struct brokerage *brokerage);
