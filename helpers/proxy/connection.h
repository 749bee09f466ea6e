/*
 * One connection, from the listener that accepted it to its last byte:
 *
 *	(reading a request) -> resolving -> dialling -> (awaiting a response's head) -> relaying
 *
 * and from any of them to refusing. One that asks for names stays in answering. Its sockets are
 * watched edge-triggered, and every event leads to the step of its phase, which does all that can
 * be done without waiting. This header is for the steps; main.c has their table.
 */
#pragma once

#include "helpers/egress_order.h"
#include "helpers/proxy/dial.h"
#include "helpers/proxy/inspector.h"
#include "helpers/proxy/names.h"

#include <sys/queue.h>

#define HANDSHAKE_WAIT SECONDS(30)

enum phase {
	PHASE_ANSWERING,
	PHASE_READING,
	PHASE_AWAITING_BROKER, /* which has the client; see handover.h */
	PHASE_RESOLVING,
	PHASE_DIALLING,
	PHASE_AWAITING_TUNNEL, /* from the upstream proxy */
	PHASE_AWAITING_RESPONSE,
	PHASE_RELAYING,
	PHASE_HEARING_OUT, /* a client that is refused before it has said a word */
	PHASE_REFUSING,
	PHASE_CLOSED,
};

enum manner {
	MANNER_DIRECT,	/* a stream whose client knows of no proxy */
	MANNER_TUNNEL,	/* a stream after CONNECT */
	MANNER_PLAIN,	/* one HTTP request, written anew */
	MANNER_INBOUND, /* from the host, to a published port */
};

struct connection {
	struct proxy *proxy;
	TAILQ_ENTRY(connection) siblings;
	enum phase phase;
	int64_t deadline;
	enum manner manner;
	bool is_inward;	       /* it is dialled on the task's own loopback, never on the host */
	enum protocol refusal; /* in which the client could now be told no */
	bool unheard;	       /* it came directly, and nothing has been read from it */
	int client;
	int upstream;
	struct flow up;
	struct flow down;
	struct writer head; /* of a request or a response, while it arrives */
	struct http_body body;
	struct inspector inspector;
	struct host host; /* its name is escaped, if it was no valid one */
	uint16_t port;
	struct decision decision;
	const struct upstream_proxy *via;
	bool finding_via; /* the host has passed, and the question is the other proxy's address */
	struct question question;
	bool asked; /* the resolver has the question, from this connection or another */
	struct dial dial;
	uint32_t last_query; /* the type of the DNS query that was last refused */
};

TAILQ_HEAD(connections, connection);

struct listener {
	int fd;
	uint16_t inner_port; /* for a published port, which listens on the host; else 0 */
};

struct proxy {
	struct egress_order order;
	struct names names;
	LIST(struct listener) listeners;
	struct proxy_share *share;
	int poller;
	int inside; /* to borrow sockets from init */
	bool may_borrow;
	bool crowded; /* some connections wait in the kernel, and no event will say so again */
	size_t questions_out;
	size_t open;
	size_t open_most;
	struct connections opening; /* those with a deadline */
	struct connections established;
	struct connections closed; /* to be freed once no pending event can name them */
};

/* NULL if there is no memory for it. */
struct connection *connection_open(struct proxy *proxy, int client);
/* With NO_DEADLINE, it is never cut for being quiet. */
void connection_enter(struct connection *connection, enum phase phase, int64_t deadline);
/* For a socket that dials, or that listens: those that it accepts inherit the settings. */
void socket_tune(int fd);
int connection_watch(struct connection *connection, int fd);
/* Raises an event for it again, behind those of the other connections. */
void connection_yield(struct connection *connection);
void connection_finish(struct connection *connection);
/* With a reset, so that neither side takes a stream that was cut for a complete one. */
void connection_abort(struct connection *connection);

/* Reads more into `head`. Returns 1, 0 if nothing is there yet, or -1 if no more can come. */
int connection_gather(struct connection *connection, int from);
/* The same until it holds a whole HTTP head, whose size is set; else that is 0. */
int connection_gather_head(struct connection *connection, int from, size_t *size);
void connection_consume(struct connection *connection, size_t size);

/* Tells the supervisor. `address` can be NULL. */
struct egress_event connection_report(const struct connection *connection, struct decision decision,
				      const struct address *address);
/* The same, and tells the client, and ends the connection. */
void connection_refuse(struct connection *connection, struct decision decision,
		       const struct address *address);
void connection_refuse_for(struct connection *connection, enum reason reason, const char *detail);
/* Likewise, for a host that was permitted. */
void connection_give_up(struct connection *connection, const char *failure, const char *cause);
/* The steps of hearing out. */
void connection_await_word(struct connection *connection);
void connection_turn_away(struct connection *connection);

/* For a new connection, by where it came in. */
void listener_take(struct connection *connection, uint16_t inner_port);
/* The steps of one that is to send a request, and of one that asks for names. */
void listener_read_request(struct connection *connection);
void name_service_answer(struct connection *connection);

#define TUNNEL_IS_OPEN "HTTP/1.1 200 Connection established\r\n\r\n"

/* Puts the inspector, or for a plain request the end of its body, in the way of the client's bytes.
 */
void relay_screen(struct connection *connection);
void relay_begin(struct connection *connection);

/* The steps of its phases. */
void relay_await_tunnel(struct connection *connection);
void relay_await_response(struct connection *connection);
void relay_move(struct connection *connection);
void relay_stop_waiting(struct connection *connection);

/* Makes it the connection's host; a synthetic address becomes the name that it stands for. */
void route_aim(struct connection *connection, const struct host *host, uint16_t port);
/* Judges that host and picks the upstream proxy, if any. Refuses and returns false, or true. */
bool route_judge(struct connection *connection);
/* Sets out for the host that has passed. */
void route_begin(struct connection *connection);
/* For a published port: the task's own loopback, which needs no decision. */
void route_inward(struct connection *connection, uint16_t port);

/* For when the resolver takes too long. */
void route_stop_resolving(struct connection *connection);

/* Sends the questions that the resolver does not have yet. */
void routes_ask(struct proxy *proxy);
/* Hands an answer to each connection that waits for it, and has its next step follow. */
void routes_take_answer(struct proxy *proxy, const struct answer *answer);
