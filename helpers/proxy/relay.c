/* From a connected socket on: the upstream proxy's tunnel, a response's head, and the two flows. */
#include "helpers/proxy/connection.h"

#include "base/clock.h"
#include "base/text.h"

#include <netinet/tcp.h>
#include <stdio.h>

enum { STATUS_PROXY_WANTS_PASSWORD = 407, KEEPALIVE_IDLE_SECONDS = 60 };

/* Nothing behind the body is passed on, so no second request can ride on the first one's verdict.
 */
static bool pass_body(void *context, struct slice bytes)
{
	struct connection *connection = context;

	bytes.size = http_body_measure(&connection->body, bytes);
	return connection->body.state != BODY_MALFORMED && flow_queue(&connection->up, bytes);
}

static bool inspect(void *context, struct slice bytes)
{
	struct connection *connection = context;
	bool passed = inspector_take(&connection->inspector, bytes, &connection->up);

	if (connection->inspector.state == INSPECT_OVER)
		connection->up.screen = NULL;
	return passed;
}

void relay_screen(struct connection *connection)
{
	/* An address has no name to keep to, but for those that are denied. */
	bool unnamed =
		connection->decision.reason == REASON_HOST_PORT ||
		(connection->host.address.family && !connection->inspector.rules->deny.count);

	connection->up.context = connection;
	connection->up.screen = connection->manner == MANNER_PLAIN ? pass_body
				: unnamed			   ? NULL
								   : inspect;
}

static void open_stream(struct connection *connection, struct slice first)
{
	connection->refusal = PROTOCOL_UNKNOWN;
	connection->unheard = false;
	if (flow_queue(&connection->down,
		       slice_of(connection->manner == MANNER_TUNNEL ? TUNNEL_IS_OPEN : "")) &&
	    flow_queue(&connection->down, first))
		connection_enter(connection, PHASE_RELAYING, NO_DEADLINE);
	else
		connection_abort(connection);
}

static void ask_for_tunnel(struct connection *connection)
{
	struct host_text target = host_format(connection->host.name, connection->port);
	char request[4096];
	int size = snprintf(request, sizeof request, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n",
			    target.text, target.text, connection->via->authorization);

	/* A new socket has room for it. */
	if (size < (int)sizeof request &&
	    send(connection->upstream, request, (size_t)size, MSG_NOSIGNAL) == size)
		connection_enter(connection, PHASE_AWAITING_TUNNEL, clock_now() + HANDSHAKE_WAIT);
	else
		connection_give_up(connection, "the upstream proxy cannot be reached",
				   "it closed the connection");
}

/* At the outer socket, so that what the proxy itself says to the task is left out. */
static void attach_meter(struct connection *connection)
{
	bool inbound = connection->manner == MANNER_INBOUND;

	/* From the task to the task. */
	if (connection->is_inward && !inbound)
		return;
	(inbound ? &connection->down : &connection->up)->written = &connection->proxy->share->sent;
	(inbound ? &connection->up : &connection->down)->read = &connection->proxy->share->received;
}

void relay_begin(struct connection *connection)
{
	attach_meter(connection);
	/* The client's own keep-alives end here, and a NAT on the way forgets a quiet stream. */
	setsockopt(connection->upstream, IPPROTO_TCP, TCP_KEEPIDLE,
		   &(int){ KEEPALIVE_IDLE_SECONDS }, sizeof(int));
	setsockopt(connection->upstream, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
	if (connection->manner == MANNER_PLAIN)
		connection_enter(connection, PHASE_AWAITING_RESPONSE, NO_DEADLINE);
	else if (connection->via)
		ask_for_tunnel(connection);
	else
		open_stream(connection, slice_of(""));
}

/* Only its status is passed on: its page could quote our request, with the password. */
static void take_no_for_an_answer(struct connection *connection, int status)
{
	char cause[128] = "";

	text_append(cause, sizeof cause, "it answered %d%s", status,
		    status == STATUS_PROXY_WANTS_PASSWORD
			    ? "; check the user and password in HTTPS_PROXY or --upstream-proxy"
			    : "");
	connection_give_up(connection, "the upstream proxy refused it", cause);
}

/* Returns the status once a whole head is there, and else 0, having given up if none will come. */
static int await_head(struct connection *connection, struct slice *head, struct slice *rest)
{
	size_t size;
	int more = connection_gather_head(connection, connection->upstream, &size);

	*rest = written(&connection->head);
	read_bytes(rest, size, head);

	int status = size ? http_status(*head) : 0;

	if (!status && (size || more < 0))
		connection_give_up(connection, "gave no answer",
				   size				  ? "what it sent is not HTTP"
				   : rest->size == HTTP_HEAD_MOST ? "its head is over 64 KiB"
								  : "it closed the connection");
	return status;
}

void relay_await_tunnel(struct connection *connection)
{
	struct slice head;
	struct slice rest;
	int status = await_head(connection, &head, &rest);

	if (status / 100 == 2) {
		open_stream(connection, rest);
		connection_consume(connection, connection->head.size);
	} else if (status) {
		take_no_for_an_answer(connection, status);
	}
}

static void end_broken_stream(struct connection *connection)
{
	const struct inspector *inspector = &connection->inspector;

	if (inspector->state != INSPECT_REFUSED || connection->phase != PHASE_RELAYING) {
		connection_abort(connection);
		return;
	}
	/* Behind an earlier request, an answer of ours could land in the middle of the server's. */
	if (!inspector->has_passed_a_request)
		connection->refusal = inspector->protocol;
	connection_refuse(connection, inspector->refusal, NULL);
}

/* Returns whether the connection goes on as it was. */
static bool pump(struct connection *connection, struct flow *flow, int from, int to)
{
	enum flow_result result = flow_pump(flow, from, to);

	if (result == FLOW_BUSY)
		connection_yield(connection);
	if (result == FLOW_BROKEN)
		end_broken_stream(connection);
	return result != FLOW_BROKEN;
}

static void take_response(struct connection *connection, int status, struct slice head,
			  struct slice rest)
{
	/* An error page may be the upstream proxy's own, and quote our request with the password.
	 */
	bool body = status < 400 || !connection->via || !connection->via->authorization[0];
	/* An interim response, such as 100 Continue, says nothing about the connection. */
	bool last = status >= 200;

	if (!flow_queue(&connection->down, last ? http_forward_response(head, body) : head) ||
	    (last && body && !flow_queue(&connection->down, rest))) {
		connection_abort(connection);
		return;
	}
	connection_consume(connection, head.size + (last ? rest.size : 0));
	connection->down.source_ended = !body;
	if (last)
		connection_enter(connection, PHASE_RELAYING, NO_DEADLINE);
	else
		connection_yield(connection);
}

void relay_await_response(struct connection *connection)
{
	struct slice head;
	struct slice rest;

	if (!pump(connection, &connection->up, connection->client, connection->upstream) ||
	    !flow_flush(&connection->down, connection->client))
		return;

	int status = await_head(connection, &head, &rest);

	if (status == STATUS_PROXY_WANTS_PASSWORD && connection->via)
		take_no_for_an_answer(connection, status);
	else if (status)
		take_response(connection, status, head, rest);
}

void relay_move(struct connection *connection)
{
	if (!pump(connection, &connection->up, connection->client, connection->upstream) ||
	    !pump(connection, &connection->down, connection->upstream, connection->client))
		return;

	bool holding =
		inspector_is_waiting(&connection->inspector) && connection->phase == PHASE_RELAYING;
	bool waiting = holding && !connection->up.done && !connection->up.backlog;

	if (holding && connection->up.done && !connection->up.spilling)
		connection_refuse_for(connection, REASON_BAD_REQUEST,
				      "it ended within a TLS hello or an HTTP head");
	else if (connection->up.done && connection->down.done)
		connection_finish(connection);
	else if (connection->phase == PHASE_RELAYING &&
		 waiting != (connection->deadline != NO_DEADLINE))
		connection_enter(connection, PHASE_RELAYING,
				 waiting ? clock_now() + HANDSHAKE_WAIT : NO_DEADLINE);
}

void relay_stop_waiting(struct connection *connection)
{
	if (connection->phase == PHASE_AWAITING_TUNNEL)
		connection_give_up(connection, "the upstream proxy gave no answer",
				   "30 s have passed");
	else
		connection_refuse_for(connection, REASON_TIMEOUT,
				      "no whole hello or request came in 30 s");
}
