/*
 * A task's egress decisions, on their way to the audit log and the closing summary. A flood of them
 * is counted instead of filling the disk. Each kind has its own allowance, so that a flood of
 * one cannot hide another.
 */
#pragma once

#include "common/state.h"
#include "helpers/proxy/decision.h"

enum {
	EGRESS_HOSTS_MOST =
		1000, /* that are told apart; the first request to each has its own line */
	EGRESS_REPEATS_MOST = 1000, /* further requests that have a line of their own */
};

struct egress_tally {
	struct egress_event first;
	int64_t unlogged;
};

struct egress_ledger {
	LIST(struct egress_tally) hosts;
	struct egress_tally others; /* past the limit on hosts */
	int64_t repeats;
};

enum ledger {
	LEDGER_REFUSED,
	LEDGER_REPORTED,
	LEDGER_PERMITTED,
	LEDGER_UNREACHABLE, /* for the summary alone, as it is no decision */
	LEDGER_COUNT,
};

struct egress_log {
	const struct state *state;
	const char *run_id;
	const char *task;
	const char *probe_names[2]; /* refusals of these are the probes' own, of a later command */
	struct egress_ledger ledgers[LEDGER_COUNT];
	int64_t next_flush;
	int64_t flush_interval;
};

int egress_log_event(struct egress_log *log, const struct egress_event *event, struct error *err);
/* Logs what has been counted so far. */
int egress_log_flush(struct egress_log *log, struct error *err);
