#include "helpers/proxy/connection.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "helpers/proxy/refusal.h"
#include "helpers/proxy/tls.h"

#include <netinet/tcp.h>
#include <sys/epoll.h>

#define REFUSAL_WAIT SECONDS(5)
#define FIRST_WORD_WAIT 500

enum { UNSENT_MOST = 128 << 10 };

static struct connections *list_of(const struct connection *connection)
{
	struct proxy *proxy = connection->proxy;

	if (connection->phase == PHASE_CLOSED)
		return &proxy->closed;
	return connection->deadline == NO_DEADLINE ? &proxy->established : &proxy->opening;
}

void connection_enter(struct connection *connection, enum phase phase, int64_t deadline)
{
	struct connections *before = list_of(connection);

	connection->phase = phase;
	connection->deadline = deadline;
	if (list_of(connection) != before) {
		TAILQ_REMOVE(before, connection, siblings);
		TAILQ_INSERT_TAIL(list_of(connection), connection, siblings);
	}
}

static int watch(struct connection *connection, int operation, int fd)
{
	struct epoll_event interest = { EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET,
					{ .ptr = connection } };

	return epoll_ctl(connection->proxy->poller, operation, fd, &interest);
}

void socket_tune(int fd)
{
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	/* Bytes that queue up unsent gain nothing, and have left the cache when they are read. */
	setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){ UNSENT_MOST }, sizeof(int));
}

int connection_watch(struct connection *connection, int fd)
{
	return watch(connection, EPOLL_CTL_ADD, fd);
}

void connection_yield(struct connection *connection)
{
	/* A flow has more because one of the two is readable, or has room. */
	watch(connection, EPOLL_CTL_MOD, connection->client);
	watch(connection, EPOLL_CTL_MOD, connection->upstream);
}

struct connection *connection_open(struct proxy *proxy, int client)
{
	struct connection *connection = calloc(1, sizeof *connection);

	if (!connection) {
		close(client);
		return NULL;
	}
	connection->proxy = proxy;
	connection->client = client;
	connection->upstream = -1;
	connection->deadline = clock_now() + HANDSHAKE_WAIT;
	TAILQ_INSERT_TAIL(&proxy->opening, connection, siblings);
	proxy->open++;
	if (connection_watch(connection, client) == 0)
		return connection;
	connection_finish(connection);
	return NULL;
}

static void drop_upstream(struct connection *connection)
{
	close_fd(&connection->upstream);
	dial_release(&connection->dial);
	flow_release(&connection->up);
	inspector_release(&connection->inspector);
	connection_consume(connection, connection->head.size);
}

void connection_finish(struct connection *connection)
{
	drop_upstream(connection);
	close_fd(&connection->client);
	flow_release(&connection->down);
	connection->proxy->open--;
	connection_enter(connection, PHASE_CLOSED, NO_DEADLINE);
}

static void reset_on_close(int fd)
{
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 },
		   sizeof(struct linger));
}

void connection_abort(struct connection *connection)
{
	reset_on_close(connection->client);
	reset_on_close(connection->upstream);
	connection_finish(connection);
}

int connection_gather(struct connection *connection, int from)
{
	struct writer *head = &connection->head;

	if (!head->bytes)
		*head = (struct writer){ malloc(HTTP_HEAD_MOST), HTTP_HEAD_MOST };
	if (!head->bytes || head->size == head->capacity)
		return -1;

	ssize_t got = recv(from, head->bytes + head->size, head->capacity - head->size, 0);

	if (got <= 0)
		return got < 0 && errno == EAGAIN ? 0 : -1;
	if (from == connection->upstream)
		count_bytes(connection->down.read, (size_t)got);
	head->size += (size_t)got;
	return 1;
}

int connection_gather_head(struct connection *connection, int from, size_t *size)
{
	int more = 1;

	while (!(*size = http_head_size(written(&connection->head))) && more > 0)
		more = connection_gather(connection, from);
	return more;
}

void connection_consume(struct connection *connection, size_t size)
{
	struct writer *head = &connection->head;

	if (size < head->size) {
		head->size -= size;
		memmove(head->bytes, head->bytes + size, head->size);
	} else {
		free(head->bytes);
		*head = (struct writer){ 0 };
	}
}

struct egress_event connection_report(const struct connection *connection, struct decision decision,
				      const struct address *address)
{
	struct egress_event event;

	memset(&event, 0, sizeof event);
	event.reason = decision.reason;
	event.port = connection->port;
	event.chained = connection->via && reason_permits(decision.reason);
	if (address)
		event.address = *address;
	text_copy(event.host, sizeof event.host, connection->host.name);
	text_copy(event.detail, sizeof event.detail, decision.detail);
	/* Nothing goes out that the supervisor cannot be told of. */
	if (channel_send(PROXY_SUPERVISOR_FD, &event, sizeof event) < 0)
		_exit(0);
	return event;
}

void connection_turn_away(struct connection *connection)
{
	if (connection->refusal == PROTOCOL_UNKNOWN)
		connection_abort(connection);
	else
		connection_enter(connection, PHASE_REFUSING, clock_now() + REFUSAL_WAIT);
}

void connection_await_word(struct connection *connection)
{
	if (recv(connection->client, &(char){ 0 }, 1, MSG_PEEK) >= 0 || errno != EAGAIN)
		connection_turn_away(connection);
}

void connection_refuse(struct connection *connection, struct decision decision,
		       const struct address *address)
{
	struct egress_event event = connection_report(connection, decision, address);
	struct refusal refusal = refusal_over_http(&event);

	if (!flow_queue(&connection->down,
			connection->refusal == PROTOCOL_TLS ? TLS_REFUSAL : slice_of(refusal.text)))
		connection->refusal = PROTOCOL_UNKNOWN;
	reset_on_close(connection->upstream);
	drop_upstream(connection);
	/* The client is read to its end: closing on unread bytes would reset the response away. */
	connection->up = (struct flow){ 0 };
	connection->down.source_ended = true;
	connection->down.bulk = false;
	/* Node's fetch misses an end that comes before its request, and then exits as if all were
	 * well. */
	if (connection->unheard)
		connection_enter(connection, PHASE_HEARING_OUT, clock_now() + FIRST_WORD_WAIT);
	else
		connection_turn_away(connection);
}

void connection_refuse_for(struct connection *connection, enum reason reason, const char *detail)
{
	connection_refuse(connection, (struct decision){ reason, detail }, NULL);
}

void connection_give_up(struct connection *connection, const char *failure, const char *cause)
{
	char detail[sizeof((struct egress_event){ 0 }.detail)] = "";

	/* The task's server is not up yet, which is no news. */
	if (connection->manner == MANNER_INBOUND) {
		connection_abort(connection);
		return;
	}
	text_append(detail, sizeof detail, "%s: %s", failure, cause);
	connection_refuse_for(connection, REASON_UNREACHABLE, detail);
}
