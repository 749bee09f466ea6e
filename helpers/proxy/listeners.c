/* What a new connection wants, told by where it came in and by what it sends first. */
#include "base/inner.h"
#include "base/text.h"
#include "helpers/proxy/connection.h"
#include "helpers/proxy/handover.h"

enum { HTTP_PORT = 80 };

static void open_directly(struct connection *connection)
{
	connection->unheard = true;
	/* Most proxies open no tunnel to port 80, so they are asked as the client would ask them.
	 */
	if (connection->port == HTTP_PORT)
		connection->manner = MANNER_PLAIN;
	if (!route_judge(connection))
		return;
	if (connection->via && connection->manner == MANNER_PLAIN) {
		connection->unheard = false;
		connection_enter(connection, PHASE_READING, connection->deadline);
		return;
	}
	connection->manner = MANNER_DIRECT;
	if (handover_take(connection, slice_of("")))
		return;
	relay_screen(connection);
	route_begin(connection);
}

void listener_take(struct connection *connection, uint16_t inner_port)
{
	uint16_t port;
	struct host dialled = host_of_address(address_of_socket(connection->client, &port));
	bool own = host_is_loopback(&dialled) || address_equal(&dialled.address, &INNER_ADDRESS);
	bool to_proxy = !inner_port && own && port == PROXY_PORT;
	bool to_dns = !inner_port && own && port == DNS_PORT;

	if (!inner_port && !to_proxy && !to_dns)
		route_aim(connection, own ? &(struct host){ "localhost" } : &dialled, port);
	if (to_proxy || connection->port == HTTP_PORT)
		connection->refusal = PROTOCOL_HTTP;

	if (connection->proxy->open > connection->proxy->open_most) {
		connection_refuse_for(connection, REASON_TOO_MANY_CONNECTIONS,
				      "the task has too many connections open");
	} else if (inner_port) {
		/* It may have come before its listener was tuned. */
		socket_tune(connection->client);
		connection->manner = MANNER_INBOUND;
		route_inward(connection, inner_port);
	} else if (to_proxy || to_dns) {
		connection_enter(connection, to_dns ? PHASE_ANSWERING : PHASE_READING,
				 connection->deadline);
	} else {
		open_directly(connection);
	}
}

/*
 * BusyBox's wget ignores no_proxy, and so asks here for the task's own server. That is tried
 * inside, as it could have done itself, and the refusal stands if nothing listens there.
 */
static bool turns_inward(struct connection *connection)
{
	const struct proxy *proxy = connection->proxy;

	if (connection->manner != MANNER_PLAIN || !proxy->may_borrow || !connection->port ||
	    !host_is_loopback(&connection->host))
		return false;
	connection->decision =
		decide_host(&proxy->order.rules, &connection->host, connection->port);
	connection->is_inward = connection->decision.reason == REASON_NOT_ALLOWED;
	return connection->is_inward;
}

/* For a client that knows that it speaks to a proxy. Refuses and returns false, or true. */
static bool aim_by_request(struct connection *connection, const struct http_request *request,
			   const char *fault)
{
	struct host host;
	bool named = host_parse(request->host.bytes, request->host.size, &host);

	if (!named)
		text_escape(host.name, sizeof host.name, request->host.bytes, request->host.size);
	route_aim(connection, &host, request->port);
	connection->manner = request->form == HTTP_TUNNEL ? MANNER_TUNNEL : MANNER_PLAIN;
	if (!fault && request->form == HTTP_PATH_ONLY)
		fault = "this is a proxy: send CONNECT, or a whole http:// URL";
	if (!fault && named)
		return turns_inward(connection) || route_judge(connection);
	connection_refuse_for(connection, fault ? REASON_BAD_REQUEST : REASON_BAD_NAME,
			      fault ? fault : "");
	return false;
}

/* For one that does not, and whose host has passed already. */
static bool keeps_to_its_host(struct connection *connection, const struct http_request *request,
			      const char *fault)
{
	if (fault)
		connection_refuse_for(connection, REASON_BAD_REQUEST, fault);
	else if (!inspector_judge(&connection->inspector, request))
		connection_refuse(connection, connection->inspector.refusal, NULL);
	return connection->phase == PHASE_READING;
}

/* Returns NULL, or what is wrong. */
static const char *queue_request(struct connection *connection, struct http_request *request)
{
	const char *authorization = connection->via ? connection->via->authorization : NULL;
	struct host_text judged = host_format(connection->host.name,
					      connection->port == HTTP_PORT ? 0 : connection->port);

	if (authorization && authorization[0] && slice_is(request->method, "TRACE"))
		return "the answer to TRACE would show the upstream proxy's password";
	/* In its normal form, since another parser might read the client's spelling otherwise. */
	request->authority = slice_of(judged.text);
	connection->body = request->body;

	struct slice head = http_forward_request(request, authorization);

	return head.size && flow_queue(&connection->up, head) ? NULL : "its head is too long";
}

static void take_request(struct connection *connection, size_t head_size)
{
	struct slice early = written(&connection->head);
	struct slice head = early;
	struct http_request request;

	read_bytes(&early, head_size, &head);

	const char *fault = http_parse_request(head, &request);

	if (connection->port && !fault && request.upgrades) {
		/* A WebSocket needs a tunnel after all, and its request is the start of the stream.
		 */
		connection->manner = MANNER_DIRECT;
		early = written(&connection->head);
		if (!route_judge(connection))
			return;
	} else if (!(connection->port ? keeps_to_its_host : aim_by_request)(connection, &request,
									    fault)) {
		return;
	}
	if (!connection->is_inward && handover_take(connection, early)) {
		connection_consume(connection, connection->head.size);
		return;
	}
	relay_screen(connection);
	fault = connection->manner == MANNER_PLAIN ? queue_request(connection, &request) : NULL;
	if (!fault && !flow_take(&connection->up, early))
		fault = "the body's chunks are malformed";
	connection_consume(connection, connection->head.size);
	if (connection->inspector.state == INSPECT_REFUSED)
		connection_refuse(connection, connection->inspector.refusal, NULL);
	else if (fault)
		connection_refuse_for(connection, REASON_BAD_REQUEST, fault);
	else if (connection->is_inward)
		route_inward(connection, connection->port);
	else
		route_begin(connection);
}

void listener_read_request(struct connection *connection)
{
	size_t size;
	int more = connection_gather_head(connection, connection->client, &size);

	if (size)
		take_request(connection, size);
	else if (connection->head.size == HTTP_HEAD_MOST)
		connection_refuse_for(connection, REASON_BAD_REQUEST, "its head is over 64 KiB");
	else if (more < 0)
		connection_finish(connection);
}
