/* The logs that `cordon audit` reads: the state folder's own, or several nodes', merged by time. */
#pragma once

#include "common/options.h"
#include "task/audit/tail.h"

struct log_choice {
	bool all_nodes;
	strings nodes; /* NAME, or NAME=FOLDER */
};

struct audit_log {
	const char *node; /* NULL for the state folder's own */
	struct state state;
	struct audit_reader reader;
	struct audit_tail tail;
	json_t *record; /* its next one; NULL at the end */
	int64_t time;
};

typedef LIST(struct audit_log) audit_logs;

option_handler option_add_node;

/* There is at least one. */
int audit_logs_find(const struct log_choice *choice, audit_logs *logs, struct error *err);
/* Reads the first record of each; with a `kind`, only such records count. */
int audit_logs_begin(audit_logs logs, const char *kind, struct error *err);
/* The same, once they are at their ends, for what has been written since. Returns 1 if any was. */
int audit_logs_extend(audit_logs logs, const char *kind, struct error *err);
/* The log whose next record is the earliest, or NULL. So each log keeps the order of its chain. */
struct audit_log *audit_logs_earliest(audit_logs logs);
int audit_log_advance(struct audit_log *log, const char *kind, struct error *err);
