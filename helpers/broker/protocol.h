/*
 * What passes between the supervisor and cordon-broker. The broker's standard input is its order:
 *
 *	{"runner": TEXT, "parent": PID, "uid": N, "gid": N, "sites": [{"host": HOST:PORT, "ca":
 *FILE}], "secrets": [{"name", "placeholder", "hosts", "headers", "permits", "anonymous"}]}
 *
 * It answers with a greeting. Then come the values, once the probes have held, and go the events.
 */
#pragma once

#include "policy/secret_policy.h"

#define BROKER_PROGRAM "cordon-broker"

enum { BROKER_SUPERVISOR_FD = 3, BROKER_PROXY_FD = 4 };

struct broker_greeting {
	struct error trouble; /* all zero if it is ready */
	char authority[2048]; /* the certificate for the task to trust, as PEM */
};

struct broker_value {
	uint32_t secret; /* its place in the order */
	char text[BROKERED_SECRET_MOST + 1];
};

enum broker_outcome {
	OUTCOME_USED,
	OUTCOME_ANONYMOUS,
	OUTCOME_NOT_PERMITTED,
	OUTCOME_PLAIN_HTTP,
	OUTCOME_OTHER_HOST,
	OUTCOME_BAD_REQUEST,
	OUTCOME_CLIENT_TLS,
	OUTCOME_BAD_CERTIFICATE,
	OUTCOME_UNREACHABLE,
	OUTCOME_BAD_RESPONSE,
	OUTCOME_TOO_MANY,
	OUTCOME_COUNT,
};

struct outcome_row {
	const char *reason; /* in the audit log */
	const char *status; /* that the client is sent; NULL if the request passes */
};

extern const struct outcome_row broker_outcomes[OUTCOME_COUNT];

struct broker_event {
	enum broker_outcome outcome;
	uint32_t site;
	uint32_t secrets; /* a bit for each whose placeholder the request had */
	char method[24];
	char path[1024]; /* with no query, and cut short if need be */
	char detail[200];
};
