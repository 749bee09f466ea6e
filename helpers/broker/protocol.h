/*
 * What passes between the supervisor and cordon-broker. The broker reads its order, and answers
 * with a greeting. Then come the values, once the probes have held, and go the events.
 */
#pragma once

#include "helpers/startup.h"
#include "policy/secret_policy.h"

#define BROKER_PROGRAM "cordon-broker"

enum { BROKER_SUPERVISOR_FD = ORDER_FD + 1, BROKER_PROXY_FD };

struct site {
	struct rule rule;
	const char *authorities_file; /* NULL for the order's usual ones */
	/* In the broker: */
	const char *authorities;     /* its text */
	struct x509_store_st *trust; /* made of that when it is first needed */
};

struct credential {
	const char *name;
	const char *placeholder;
	const char *value; /* in the broker, once the probes have held */
	rule_list hosts;
	strings headers;
	permit_list permits;
	bool is_passive;
};

struct order {
	struct owner id;
	LIST(struct site) sites;
	LIST(struct credential) credentials;
	strings usual_authorities;	    /* files, of which any may be missing */
	struct substitution *substitutions; /* in the broker */
};

/* Returns the sealed file, or -1. */
int broker_order_write(struct order *order, struct error *err);
int broker_order_read(int fd, struct order *order, struct error *err);

struct broker_greeting {
	struct error trouble; /* all zero if it is ready */
	char authority[2048]; /* the certificate for the task to trust, as PEM */
};

struct broker_value {
	uint32_t secret; /* its place in the order */
	bool is_dummy;	 /* where a response has it, that is no echo */
	char text[BROKERED_SECRET_MOST + 1];
};

enum broker_outcome {
	OUTCOME_USED,
	OUTCOME_ANONYMOUS,
	OUTCOME_NOT_PERMITTED,
	OUTCOME_PLAIN_HTTP,
	OUTCOME_OTHER_HOST,
	OUTCOME_BAD_REQUEST,
	OUTCOME_WEBSOCKET,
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
	char path[1024];  /* with no query, and cut short if need be */
	char detail[200]; /* of a request that passes: where a placeholder has stayed */
};
