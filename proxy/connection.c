#include "proxy/connection.h"

#include "core/channel.h"
#include "core/cleanup.h"
#include "core/clock.h"
#include "core/text.h"
#include "proxy/proxy.h"

#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/epoll.h>

#define REQUEST_WAIT SECONDS(30)
#define RESOLVE_WAIT SECONDS(30)
#define DIAL_WAIT SECONDS(30)
#define DIAL_WAIT_WITH_MORE_TO_TRY SECONDS(2)
#define REFUSAL_WAIT SECONDS(5)

/* A head can double when each bare LF in it becomes CRLF. */
static char rewritten[2 * HTTP_HEAD_MOST + 64];

static struct connections *list_of(const struct connection *connection)
{
	struct proxy *proxy = connection->proxy;

	if (connection->phase == PHASE_CLOSED)
		return &proxy->closed;
	return connection->deadline == NO_DEADLINE ? &proxy->established : &proxy->opening;
}

/* A `wait` of 0 is for ever: an established stream is never cut for being quiet. */
static void enter(struct connection *connection, enum phase phase, int64_t wait)
{
	struct connections *before = list_of(connection);

	connection->phase = phase;
	connection->deadline = wait ? clock_now() + wait : NO_DEADLINE;
	if (list_of(connection) != before) {
		TAILQ_REMOVE(before, connection, siblings);
		TAILQ_INSERT_TAIL(list_of(connection), connection, siblings);
	}
}

static void drop_head(struct connection *connection)
{
	free(connection->head);
	connection->head = NULL;
	connection->head_size = 0;
}

static void finish(struct connection *connection)
{
	close_fd(&connection->client);
	close_fd(&connection->upstream);
	flow_release(&connection->up);
	flow_release(&connection->down);
	drop_head(connection);
	connection->proxy->open--;
	enter(connection, PHASE_CLOSED, 0);
}

/* With a reset, so that neither side takes a stream that was cut for a complete one. */
static void abort_connection(struct connection *connection)
{
	const struct linger reset = { .l_onoff = 1 };

	setsockopt(connection->client, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
	setsockopt(connection->upstream, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
	finish(connection);
}

static int watch(struct connection *connection, int operation, int fd)
{
	struct epoll_event interest = { EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET,
					{ .ptr = connection } };

	return epoll_ctl(connection->proxy->poller, operation, fd, &interest);
}

static int adopt(struct connection *connection, int fd)
{
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return watch(connection, EPOLL_CTL_ADD, fd);
}

static void respond(struct connection *connection, const char *status, const char *reason,
		    const char *text)
{
	char response[sizeof(struct explanation) + 256];

	snprintf(response, sizeof response,
		 "HTTP/1.1 %s\r\n" REFUSAL_HEADER "%s\r\nContent-Type: text/plain\r\n"
		 "Content-Length: %zu\r\nConnection: close\r\n\r\ncordon: %s\n",
		 status, reason, strlen("cordon: \n") + strlen(text), text);
	close_fd(&connection->upstream);
	flow_release(&connection->up);
	/* The client is read to its end: closing on unread bytes would reset the response away. */
	connection->up = (struct flow){ 0 };
	connection->down.source_ended = true;
	enter(connection, PHASE_REFUSING, REFUSAL_WAIT);
	if (!flow_queue(&connection->down, slice_of(response)))
		abort_connection(connection);
}

static void give_up(struct connection *connection, const char *failure, const char *cause)
{
	const struct question *target = &connection->route.question;
	struct explanation why = { "" };

	text_append(why.text, sizeof why.text, "%s is allowed, but %s: %s",
		    host_format(target->name, target->port).text, failure, cause);
	respond(connection, "502 Bad Gateway", "unreachable", why.text);
}

/* Tells the supervisor, and refuses if that was the decision. Returns whether to go on. */
static bool announce(struct connection *connection, struct decision decision,
		     const struct address *address)
{
	struct egress_event event;

	memset(&event, 0, sizeof event);
	event.reason = decision.reason;
	event.port = connection->route.question.port;
	if (address)
		event.address = *address;
	text_copy(event.host, sizeof event.host, connection->route.question.name);
	text_copy(event.detail, sizeof event.detail, decision.detail);
	/* Nothing goes out that the supervisor cannot be told of. */
	if (channel_send(connection->proxy->events, &event, sizeof event) < 0)
		_exit(0);
	if (reason_permits(decision.reason))
		return true;

	bool malformed =
		decision.reason == REASON_BAD_NAME || decision.reason == REASON_BAD_REQUEST;
	struct explanation why = { "refused " };

	text_append(why.text, sizeof why.text, "%s", egress_explain(&event).text);
	respond(connection, malformed ? "400 Bad Request" : "403 Forbidden",
		reason_name(decision.reason), why.text);
	return false;
}

static void dial_next(struct connection *connection, int last_error)
{
	const struct answer *route = &connection->route;

	while (connection->dialled < route->count) {
		const struct address *address = &route->found[connection->dialled++].address;
		union socket_address peer;
		socklen_t size = address_to_socket(address, route->question.port, &peer);

		close_fd(&connection->upstream);
		connection->upstream = socket(
			address->family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, IPPROTO_TCP);
		if (connection->upstream >= 0 &&
		    (connect(connection->upstream, &peer.any, size) == 0 || errno == EINPROGRESS) &&
		    adopt(connection, connection->upstream) == 0) {
			enter(connection, PHASE_DIALLING,
			      connection->dialled < route->count ? DIAL_WAIT_WITH_MORE_TO_TRY
								 : DIAL_WAIT);
			return;
		}
		last_error = errno;
	}
	give_up(connection, "cannot be reached", strerrordesc_np(last_error));
}

/* Keeps the addresses that may be dialled, and dials. */
static void take_route(struct connection *connection, const struct answer *answer)
{
	struct answer *route = &connection->route;
	struct decision decision = connection->decision;
	const struct address *shown = NULL;

	for (size_t i = 0; i < answer->count && i < ADDRESSES_MOST; i++) {
		struct decision verdict =
			decide_address(connection->proxy->rules, &answer->found[i].address,
				       answer->found[i].provenance, route->question.port);

		if (reason_permits(verdict.reason)) {
			route->found[route->count++] = answer->found[i];
		} else if (!shown) {
			decision = verdict;
			shown = &answer->found[i].address;
		}
	}
	if (route->count) {
		decision = connection->decision;
		shown = &route->found[0].address;
	}
	if (!announce(connection, decision, shown))
		return;
	if (route->count)
		dial_next(connection, 0);
	else
		give_up(connection, "cannot be resolved", answer->failure);
}

static void find_route(struct connection *connection, const struct host *host)
{
	struct answer pinned = { 0 };

	FOR_EACH (pin, connection->proxy->rules->pins) {
		if (pinned.count < ADDRESSES_MOST && text_equal(pin->host.name, host->name)) {
			pinned.found[pinned.count].address = pin->address;
			pinned.found[pinned.count++].provenance =
				pin->vouched ? ADDRESS_PINNED : ADDRESS_FOUND;
		}
	}
	if (pinned.count)
		take_route(connection, &pinned);
	else
		enter(connection, PHASE_RESOLVING, RESOLVE_WAIT);
}

/* Puts the request in line for the upstream, with the bytes that came behind its head. */
static bool queue_request(struct connection *connection, const struct http_request *request,
			  struct slice early)
{
	struct writer head = { .bytes = rewritten, .capacity = sizeof rewritten };

	connection->tunnel = request->tunnel;
	if (!request->tunnel) {
		http_forward_request(request, &head);
		connection->body = request->body;
		connection->up.body = &connection->body;
		early.size = http_body_measure(&connection->body, early);
	}
	return !head.overflowed && connection->body.state != BODY_MALFORMED &&
	       flow_queue(&connection->up, (struct slice){ head.bytes, head.size }) &&
	       flow_queue(&connection->up, early);
}

static void take_request(struct connection *connection, size_t head_size)
{
	struct question *target = &connection->route.question;
	struct slice early = { connection->head, connection->head_size };
	struct slice head = early;
	struct http_request request;
	struct host host;

	read_bytes(&early, head_size, &head);

	const char *fault = http_parse_request(head, &request);
	bool named = host_parse(request.host.bytes, request.host.size, &host);

	target->port = request.port;
	if (named)
		text_copy(target->name, sizeof target->name, host.name);
	else
		text_escape(target->name, sizeof target->name, request.host.bytes,
			    request.host.size);
	if (!fault && !queue_request(connection, &request, early))
		fault = "the body's chunks are malformed";
	drop_head(connection);

	connection->decision = fault ? (struct decision){ REASON_BAD_REQUEST, fault }
			       : !named
				       ? (struct decision){ REASON_BAD_NAME, "" }
				       : decide_host(connection->proxy->rules, &host, request.port);
	if (reason_permits(connection->decision.reason))
		find_route(connection, &host);
	else
		announce(connection, connection->decision, NULL);
}

enum head_state { HEAD_PARTIAL, HEAD_WHOLE, HEAD_TOO_LONG, HEAD_CUT };

static enum head_state collect_head(struct connection *connection, int from, size_t *size)
{
	if (!connection->head)
		connection->head = malloc(HTTP_HEAD_MOST);
	while (connection->head) {
		*size = http_head_size((struct slice){ connection->head, connection->head_size });
		if (*size)
			return HEAD_WHOLE;
		if (connection->head_size == HTTP_HEAD_MOST)
			return HEAD_TOO_LONG;

		ssize_t got = recv(from, connection->head + connection->head_size,
				   HTTP_HEAD_MOST - connection->head_size, 0);

		if (got <= 0)
			return got < 0 && errno == EAGAIN ? HEAD_PARTIAL : HEAD_CUT;
		connection->head_size += (size_t)got;
	}
	return HEAD_CUT;
}

static void read_request(struct connection *connection)
{
	size_t size;
	enum head_state state = collect_head(connection, connection->client, &size);

	if (state == HEAD_WHOLE)
		take_request(connection, size);
	else if (state == HEAD_TOO_LONG)
		announce(connection,
			 (struct decision){ REASON_BAD_REQUEST, "its head is over 64 KiB" }, NULL);
	else if (state == HEAD_CUT)
		finish(connection);
}

static void check_dial(struct connection *connection)
{
	union socket_address peer;
	socklen_t size =
		address_to_socket(&connection->route.found[connection->dialled - 1].address,
				  connection->route.question.port, &peer);

	/* Connecting again tells how the first attempt stands. */
	if (connect(connection->upstream, &peer.any, size) < 0 && errno != EISCONN) {
		if (errno != EALREADY)
			dial_next(connection, errno);
	} else if (!connection->tunnel) {
		enter(connection, PHASE_AWAITING_RESPONSE, 0);
	} else if (flow_queue(&connection->down,
			      slice_of("HTTP/1.1 200 Connection established\r\n\r\n"))) {
		enter(connection, PHASE_RELAYING, 0);
	} else {
		abort_connection(connection);
	}
}

/* Returns whether the connection is still open. */
static bool pump(struct connection *connection, struct flow *flow, int from, int to)
{
	enum flow_result result = flow_pump(flow, from, to);

	/* Renewing the watch raises the event again, behind those of the other connections. */
	if (result == FLOW_BUSY)
		watch(connection, EPOLL_CTL_MOD, from);
	if (result == FLOW_BROKEN)
		abort_connection(connection);
	return result != FLOW_BROKEN;
}

static void take_response(struct connection *connection, size_t head_size)
{
	struct writer head = { .bytes = rewritten, .capacity = sizeof rewritten };
	struct slice rest = { connection->head + head_size, connection->head_size - head_size };
	int status = http_forward_response((struct slice){ connection->head, head_size }, &head);

	if (!status || head.overflowed) {
		give_up(connection, "gave no answer", "what it sent is not HTTP");
	} else if (!flow_queue(&connection->down, (struct slice){ head.bytes, head.size }) ||
		   (status >= 200 && !flow_queue(&connection->down, rest))) {
		abort_connection(connection);
	} else if (status >= 200) {
		drop_head(connection);
		enter(connection, PHASE_RELAYING, 0);
	} else {
		memmove(connection->head, rest.bytes, rest.size);
		connection->head_size = rest.size;
		watch(connection, EPOLL_CTL_MOD, connection->client);
	}
}

static void await_response(struct connection *connection)
{
	size_t size;

	if (!pump(connection, &connection->up, connection->client, connection->upstream) ||
	    !flow_flush(&connection->down, connection->client))
		return;

	enum head_state state = collect_head(connection, connection->upstream, &size);

	if (state == HEAD_WHOLE)
		take_response(connection, size);
	else if (state != HEAD_PARTIAL)
		give_up(connection, "gave no answer",
			state == HEAD_CUT ? "it closed the connection" : "its head is over 64 KiB");
}

static void relay(struct connection *connection)
{
	if (pump(connection, &connection->up, connection->client, connection->upstream) &&
	    pump(connection, &connection->down, connection->upstream, connection->client) &&
	    connection->up.done && connection->down.done)
		finish(connection);
}

void connection_advance(struct connection *connection)
{
	static void (*const steps[PHASE_CLOSED + 1])(struct connection *) = {
		[PHASE_READING] = read_request,
		[PHASE_DIALLING] = check_dial,
		[PHASE_AWAITING_RESPONSE] = await_response,
		[PHASE_RELAYING] = relay,
		[PHASE_REFUSING] = relay,
	};
	enum phase before;

	do {
		before = connection->phase;
		if (steps[before])
			steps[before](connection);
	} while (connection->phase != before);
}

void connection_expire(struct connection *connection)
{
	if (connection->phase == PHASE_READING)
		respond(connection, "408 Request Timeout", "timeout",
			"no whole request came in 30 s");
	else if (connection->phase == PHASE_RESOLVING)
		take_route(connection, &(struct answer){ .failure = "no answer came in 30 s" });
	else if (connection->phase == PHASE_DIALLING)
		dial_next(connection, ETIMEDOUT);
	else
		finish(connection);
	connection_advance(connection);
}

void connection_accept(struct proxy *proxy, int client)
{
	struct connection *connection = calloc(1, sizeof *connection);

	if (!connection) {
		close(client);
		return;
	}
	connection->proxy = proxy;
	connection->client = client;
	connection->upstream = -1;
	connection->deadline = clock_now() + REQUEST_WAIT;
	TAILQ_INSERT_TAIL(&proxy->opening, connection, siblings);
	proxy->open++;
	if (adopt(connection, client) < 0)
		finish(connection);
	else if (proxy->open > proxy->open_most)
		respond(connection, "503 Service Unavailable", "too_many_connections",
			"the task has too many connections open");
}

static bool waits_for(const struct connection *connection, const struct question *question)
{
	return connection->phase == PHASE_RESOLVING &&
	       connection->route.question.port == question->port &&
	       text_equal(connection->route.question.name, question->name);
}

void connections_ask(struct proxy *proxy)
{
	struct connection *connection;
	struct connection *other;

	TAILQ_FOREACH (connection, &proxy->opening, siblings) {
		const struct question *question = &connection->route.question;

		if (connection->phase != PHASE_RESOLVING || connection->asked)
			continue;
		/* A full channel empties as answers come, and each of those brings us back here. */
		if (send(proxy->resolver, question, sizeof *question, MSG_DONTWAIT | MSG_NOSIGNAL) <
		    0)
			return;
		TAILQ_FOREACH (other, &proxy->opening, siblings)
			other->asked |= waits_for(other, question);
	}
}

void connections_take_answer(struct proxy *proxy, const struct answer *answer)
{
	for (struct connection *at = TAILQ_FIRST(&proxy->opening), *next; at; at = next) {
		next = TAILQ_NEXT(at, siblings);
		if (waits_for(at, &answer->question)) {
			take_route(at, answer);
			connection_advance(at);
		}
	}
}
