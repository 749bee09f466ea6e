#include "helpers/broker/session.h"

#include "base/channel.h"
#include "base/clock.h"

#include <stdlib.h>
#include <unistd.h>

#define HEAD_WAIT SECONDS(30)
/* The proxy may take half a minute each to resolve, to dial, and to be given a tunnel. */
#define SERVER_WAIT MINUTES(2)
#define PARTING_WAIT SECONDS(5)

enum { ROUNDS_A_TURN = 32, BACKLOG_MOST = 32 << 10, TLS_HANDSHAKE = 0x16 };

struct session *session_open(struct broker *broker, const struct handover *handover, const int *fds)
{
	struct session *session = calloc(1, sizeof *session);

	if (!session || handover->site >= broker->order.sites.count ||
	    handover->early_size > sizeof handover->early)
		_exit(STATUS_FAILED);
	session->broker = broker;
	session->site = &broker->order.sites.items[handover->site];
	session->client.fd = fds[HANDOVER_CLIENT];
	session->server.fd = fds[HANDOVER_ONWARD];
	session->deadline = NO_DEADLINE;
	session->exchange = (struct exchange){ &broker->order, session->site, &session->server.out,
					       &session->client.out };
	buffer_add(&session->client.in, (struct slice){ handover->early, handover->early_size });
	exchange_begin(&session->exchange);
	return session;
}

void session_free(struct session *session)
{
	exchange_free(&session->exchange);
	link_close(&session->client);
	link_close(&session->server);
	free(session);
}

/* Nothing goes out that the supervisor cannot be told of. */
static void report(const struct broker_event *event)
{
	if (channel_send(BROKER_SUPERVISOR_FD, event, sizeof *event) < 0)
		_exit(0);
}

void session_turn_away(const struct handover *handover, const int *fds)
{
	report(&(struct broker_event){
		OUTCOME_TOO_MANY, handover->site,
		.detail = "the task has too many connections to the broker open" });
	close(fds[HANDOVER_CLIENT]);
	close(fds[HANDOVER_ONWARD]);
}

/* A client that speaks no TLS is heard too, so that it can be told why it is refused. */
static bool greet(struct session *session)
{
	struct link *client = &session->client;
	bool has_moved = link_read(client);

	if (!buffer_size(&client->in) && !client->has_ended)
		return has_moved;
	session->exchange.over_tls = buffered(&client->in).bytes[0] == TLS_HANDSHAKE;
	if (session->exchange.over_tls)
		link_accept(client, session->broker->tls.server);
	session->stage = SESSION_OPEN;
	return true;
}

static bool hear_client(struct session *session)
{
	struct link *client = &session->client;
	bool has_moved = link_shake_hands(client) || link_read(client);
	size_t before = buffer_size(&client->in);

	if (client->failure && !client->has_shaken_hands)
		exchange_refuse(&session->exchange, OUTCOME_CLIENT_TLS,
				"the client ended TLS with '%s'; have it trust $SSL_CERT_FILE",
				client->failure);
	if (buffer_size(&session->server.out) < BACKLOG_MOST)
		exchange_hear_client(&session->exchange, &client->in);
	return has_moved || buffer_size(&client->in) != before;
}

static bool reach_server(struct session *session)
{
	struct link *server = &session->server;

	if (secret_host_is_plain(&session->site->rule))
		return server->has_shaken_hands = true;
	if (!server->tls) {
		site_load_trust(&session->broker->order, session->site);
		link_connect(server, session->broker->tls.client, session->site);
	}

	bool has_moved = link_shake_hands(server);
	const char *fault = server->has_ended ? link_certificate_fault(server) : NULL;

	if (fault)
		exchange_refuse(&session->exchange, OUTCOME_BAD_CERTIFICATE,
				"the server's certificate: %s; %s names who vouches for it", fault,
				session->site->authorities_file
					? "the secret's ca"
					: "your SSL_CERT_FILE or NODE_EXTRA_CA_CERTS");
	else if (server->has_ended)
		exchange_refuse(&session->exchange, OUTCOME_UNREACHABLE,
				"no TLS with the server: %s",
				server->failure ? server->failure
						: "the proxy could not reach it, or it hung up");
	return has_moved;
}

static void hear_server(struct session *session)
{
	struct link *server = &session->server;

	if (!server->tls && server->has_ended && !buffer_size(&server->in) &&
	    !session->exchange.response.has_begun)
		exchange_refuse(&session->exchange, OUTCOME_UNREACHABLE,
				"the proxy could not reach the server, or it hung up");
	exchange_hear_server(&session->exchange, &server->in,
			     server->has_ended && !server->failure);
	if (server->failure && session->exchange.response.stage != MESSAGE_WHOLE)
		exchange_refuse(&session->exchange, OUTCOME_BAD_RESPONSE,
				"TLS with the server failed: %s", server->failure);
}

static bool talk_to_server(struct session *session)
{
	struct exchange *exchange = &session->exchange;
	struct link *server = &session->server;

	if (!server->has_shaken_hands)
		return exchange->is_permitted && reach_server(session);
	if (exchange->is_permitted && !session->is_reported)
		report(&exchange->event);
	session->is_reported = exchange->is_permitted;

	bool has_written = link_write(server);
	bool has_read = link_read(server);
	size_t before = buffer_size(&server->in);
	/* It has closed an idle connection, and the client knows best whether to ask again. */
	bool was_idle = session->is_reused && !exchange->response.has_begun && !before;

	if (exchange->is_permitted ? server->has_ended && was_idle : server->has_ended || before)
		session->stage = SESSION_PARTING;
	else if (exchange->is_permitted && buffer_size(&session->client.out) < BACKLOG_MOST)
		hear_server(session);
	return has_written || has_read || buffer_size(&server->in) != before;
}

/* Returns whether the exchange is over. */
static bool conclude(struct session *session)
{
	struct exchange *exchange = &session->exchange;
	const struct link *client = &session->client;
	bool is_whole = exchange->response.stage == MESSAGE_WHOLE;
	bool is_abandoned = client->is_deaf || (client->has_ended && !buffer_size(&client->in) &&
						exchange->request.stage != MESSAGE_WHOLE);

	if (exchange->is_refused)
		report(&exchange->event);
	/* Bytes that nobody asked for would be taken for the next response. */
	if (exchange->is_refused || is_abandoned || session->stage == SESSION_PARTING ||
	    (is_whole && (exchange->is_last || buffer_size(&session->server.in) ||
			  buffer_size(&session->server.out)))) {
		link_close(&session->server);
		session->stage = SESSION_PARTING;
		return true;
	}
	if (!is_whole)
		return false;
	exchange_begin(exchange);
	session->is_reported = false;
	session->is_reused = true;
	session->deadline = NO_DEADLINE;
	return true;
}

static bool carry(struct session *session)
{
	bool has_moved = hear_client(session);

	if (!session->exchange.is_refused)
		has_moved |= talk_to_server(session);
	has_moved |= link_write(&session->client);
	return conclude(session) || has_moved;
}

/* The client is read to its end: closing on unread bytes would reset the response away. */
static bool part(struct session *session)
{
	const struct exchange *exchange = &session->exchange;
	struct link *client = &session->client;
	bool has_written = link_write(client);

	if (session->stage == SESSION_PARTING && !buffer_size(&client->out)) {
		link_shut(client,
			  !exchange->is_answered || exchange->response.stage == MESSAGE_WHOLE);
		session->stage = SESSION_SHUT;
		session->deadline = NO_DEADLINE;
	}
	buffer_free(&client->in);
	if (session->stage == SESSION_SHUT && client->has_ended)
		session->stage = SESSION_CLOSED;
	return link_read(client) || has_written;
}

/* A connection that is quiet between requests, or within a body, is never cut. */
static int64_t patience(const struct session *session)
{
	const struct exchange *exchange = &session->exchange;

	if (session->stage == SESSION_SHUT)
		return PARTING_WAIT;
	if (session->stage != SESSION_OPEN)
		return 0;
	if (exchange->is_permitted && !session->server.has_shaken_hands)
		return SERVER_WAIT;
	return session->client.has_ended ||
			       (session->client.tls && !session->client.has_shaken_hands) ||
			       (exchange->request.has_begun &&
				exchange->request.stage == MESSAGE_HEAD)
		       ? HEAD_WAIT
		       : 0;
}

bool session_advance(struct session *session)
{
	bool has_moved = true;
	bool is_active = false;

	if (clock_now() >= session->deadline)
		session->stage = SESSION_CLOSED;
	for (int round = 0; has_moved && round < ROUNDS_A_TURN && session->stage != SESSION_CLOSED;
	     round++) {
		session->client.wants = session->server.wants = 0;
		has_moved = (session->stage == SESSION_NEW    ? greet
			     : session->stage == SESSION_OPEN ? carry
							      : part)(session);
		is_active |= has_moved;
	}

	int64_t wait = patience(session);

	/* A client that has said all may still be listening to a long answer. */
	if (wait != session->patience || session->deadline == NO_DEADLINE ||
	    (is_active && session->stage == SESSION_OPEN && session->exchange.is_answered))
		session->deadline = wait ? clock_now() + wait : NO_DEADLINE;
	session->patience = wait;
	return has_moved;
}
