/*
 * A task's egress decisions, on their way to the audit log and the closing summary. A flood of them
 * is counted instead of filling the disk. Each kind has its own allowance, so that a flood of
 * one cannot hide another.
 */
#pragma once

#include "task/network/refusals.h"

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
	/* If the first request for it is HTTPS and on no list, that is logged but is no news. */
	const char *routine_host;
	struct egress_ledger ledgers[LEDGER_COUNT];
	struct refusals refusals;
	bool has_counts; /* that are not logged yet */
	int64_t next_flush;
	int64_t flush_interval;
};

int egress_log_event(struct egress_log *log, const struct egress_event *event, struct error *err);
/* When egress_log_flush() is to be called, or NO_DEADLINE. */
int64_t egress_log_due(const struct egress_log *log);
/* Logs what has been counted so far. */
int egress_log_flush(struct egress_log *log, struct error *err);
