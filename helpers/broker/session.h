/*
 * One connection of the task's, and the one to the server that its first permitted request opens.
 * They carry one exchange after another, and end together.
 */
#pragma once

#include "helpers/broker/exchange.h"
#include "helpers/broker/link.h"
#include "helpers/proxy/handover.h"

struct broker {
	struct order order;
	struct tls_contexts tls;
};

struct session {
	struct broker *broker;
	struct site *site;
	struct link client;
	struct link server;
	struct exchange exchange;
	enum { SESSION_NEW, SESSION_OPEN, SESSION_PARTING, SESSION_SHUT, SESSION_CLOSED } stage;
	bool is_reported; /* the exchange's request, as one that passes */
	bool is_reused;
	int64_t patience; /* with what it is waiting for; 0 for any amount */
	int64_t deadline; /* at which it is closed */
};

struct session *session_open(struct broker *broker, const struct handover *handover,
			     const int *fds);
/* For one that there is no room for. */
void session_turn_away(const struct handover *handover, const int *fds);
/* Does what can be done without waiting, up to a fair share. Returns whether there is more. */
bool session_advance(struct session *session);
void session_free(struct session *session);
