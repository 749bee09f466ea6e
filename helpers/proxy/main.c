/*
 * cordon-proxy: one process on the host's network that accepts from sockets inside the task's. It
 * parses hostile bytes, so it first gives up everything but TCP: no capability, no file and no new
 * process. It starts while the walls are built, and is sent its listeners once they exist.
 */
#include "base/channel.h"
#include "base/clock.h"
#include "base/process.h"
#include "helpers/proxy/connection.h"
#include "helpers/proxy/handover.h"
#include "netns/netns.h"
#include "seccomp/filter.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CONNECTIONS_MOST = 4096, SPARE_DESCRIPTORS = 256, EVENTS_A_TURN = 64 };

/* The descriptors that are not connections, as epoll knows them. No pointer is that small. */
enum { SOURCE_RESOLVER, SOURCE_SUPERVISOR, SOURCE_INIT, SOURCE_FIRST_LISTENER };

typedef void step(struct connection *connection);

/* clang-format off */
static const struct {
	step *on_event;
	step *on_deadline;
} phases[PHASE_CLOSED + 1] = {
	[PHASE_ANSWERING]         = { name_service_answer,   connection_finish },
	[PHASE_READING]           = { listener_read_request, relay_stop_waiting },
	[PHASE_AWAITING_BROKER]   = { handover_await_broker, NULL },
	[PHASE_RESOLVING]         = { NULL,                  route_stop_resolving },
	[PHASE_DIALLING]          = { dial_step,             NULL },
	[PHASE_AWAITING_TUNNEL]   = { relay_await_tunnel,    relay_stop_waiting },
	[PHASE_AWAITING_RESPONSE] = { relay_await_response,  NULL },
	[PHASE_RELAYING]          = { relay_move,            relay_stop_waiting },
	[PHASE_HEARING_OUT]       = { connection_await_word, connection_turn_away },
	[PHASE_REFUSING]          = { relay_move,            connection_finish },
};
/* clang-format on */

static void advance(struct connection *connection)
{
	enum phase before;

	do {
		before = connection->phase;
		if (phases[before].on_event)
			phases[before].on_event(connection);
	} while (connection->phase != before);
}

static int watch(const struct proxy *proxy, int fd, uint32_t events, uint64_t source)
{
	return epoll_ctl(proxy->poller, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ events, { .u64 = source } });
}

static void accept_clients(struct proxy *proxy, const struct listener *listener)
{
	int client;

	if (listener->inner_port && !proxy->may_borrow)
		return;
	while ((client = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0) {
		struct connection *connection = connection_open(proxy, client);

		if (connection)
			listener_take(connection, listener->inner_port);
	}
	proxy->crowded |= errno != EAGAIN;
}

static int add_listener(struct proxy *proxy, int fd, uint16_t inner_port)
{
	socket_tune(fd);
	APPEND(proxy->listeners, (struct listener){ .fd = fd, .inner_port = inner_port });
	return watch(proxy, fd, EPOLLIN | EPOLLET,
		     SOURCE_FIRST_LISTENER + proxy->listeners.count - 1);
}

static int take_addition(struct proxy *proxy)
{
	struct addition addition;
	int fd;

	if (channel_receive_with(PROXY_SUPERVISOR_FD, &addition, sizeof addition, &fd, 1) < 0)
		/* With no descriptor to spare, the port closes, and the rest goes on. */
		return errno == EMFILE ? 0 : -1;
	if (addition.kind == ADDITION_INIT) {
		proxy->inside = fd;
		return watch(proxy, fd, EPOLLIN | EPOLLONESHOT, SOURCE_INIT);
	}
	if (addition.kind == ADDITION_PUBLISHED)
		return add_listener(proxy, fd, (uint16_t)addition.port);
	APPEND(proxy->order.rules.host_ports, (uint16_t)addition.port);
	return add_listener(proxy, fd, 0);
}

static void take_answer(struct proxy *proxy)
{
	struct answer answer;

	if (channel_receive(PROXY_RESOLVER_FD, &answer, sizeof answer) < 0)
		_exit(STATUS_FAILED);
	routes_take_answer(proxy, &answer);
}

/* Returns the next deadline. */
static int64_t meet_deadlines(struct proxy *proxy)
{
	int64_t now = clock_now();
	int64_t first = NO_DEADLINE;

	for (struct connection *at = TAILQ_FIRST(&proxy->opening), *next; at; at = next) {
		next = TAILQ_NEXT(at, siblings);
		if (at->deadline <= now) {
			if (phases[at->phase].on_deadline)
				phases[at->phase].on_deadline(at);
			advance(at);
		}
		first = at->deadline < first ? at->deadline : first;
	}
	return first;
}

static void free_closed(struct proxy *proxy)
{
	for (struct connection *at = TAILQ_FIRST(&proxy->closed), *next; at; at = next) {
		next = TAILQ_NEXT(at, siblings);
		free(at);
	}
	TAILQ_INIT(&proxy->closed);
}

/* Returns whether anything happened. */
static bool take_events(struct proxy *proxy, int64_t deadline)
{
	struct epoll_event ready[EVENTS_A_TURN];
	int count = epoll_wait(proxy->poller, ready, EVENTS_A_TURN, clock_until(deadline));

	for (int i = 0; i < count; i++) {
		uint64_t source = ready[i].data.u64;

		if (source == SOURCE_SUPERVISOR) {
			if (take_addition(proxy) < 0)
				_exit(0);
		} else if (source == SOURCE_RESOLVER) {
			take_answer(proxy);
		} else if (source == SOURCE_INIT) {
			proxy->crowded = proxy->may_borrow = netns_take_offer(proxy->inside) == 0;
		} else if (source < SOURCE_FIRST_LISTENER + proxy->listeners.count) {
			accept_clients(proxy,
				       &proxy->listeners.items[source - SOURCE_FIRST_LISTENER]);
		} else {
			advance(ready[i].data.ptr);
		}
	}
	if (proxy->crowded) {
		proxy->crowded = false;
		FOR_EACH (listener, proxy->listeners)
			accept_clients(proxy, listener);
	}
	return count > 0 || proxy->crowded;
}

static _Noreturn void serve(struct proxy *proxy)
{
	int64_t deadline = NO_DEADLINE;
	int64_t rest = NO_DEADLINE;

	for (;;) {
		if (take_events(proxy, deadline < rest ? deadline : rest) && rest == NO_DEADLINE)
			rest = clock_now() + PROCESS_REST_AFTER;
		routes_ask(proxy);
		deadline = meet_deadlines(proxy);
		free_closed(proxy);
		if (clock_now() >= rest) {
			flows_rest();
			malloc_trim(0);
			rest = NO_DEADLINE;
		}
	}
}

static int confine(struct proxy *proxy, struct error *err)
{
	TRY(egress_order_read(ORDER_FD, &proxy->order, err));
	TRY(added_rules_map(PROXY_ADDED_RULES_FD, &proxy->order.rules, err));
	FOR_EACH (name, proxy->order.names)
		names_address(&proxy->names, *name);
	proxy->share = mmap(NULL, sizeof *proxy->share, PROT_READ | PROT_WRITE, MAP_SHARED,
			    PROXY_SHARE_FD, 0);
	if (proxy->share == MAP_FAILED || close(PROXY_SHARE_FD) < 0)
		return fail_errno(err, "cannot share the count of bytes");
	proxy->order.upstream.for_tunnels.authorization = proxy->share->for_tunnels;
	proxy->order.upstream.for_plain_http.authorization = proxy->share->for_plain_http;
	proxy->open_most = helper_connection_limit(CONNECTIONS_MOST, SPARE_DESCRIPTORS);
	proxy->poller = epoll_create1(EPOLL_CLOEXEC);
	if (proxy->poller < 0)
		return fail_errno(err, "cannot create an epoll instance");
	TRY(helper_drop_privileges(proxy->order.id, err));
	return syscall_filter_load(
		proxy->order.rules.brokered.count ? FILTER_BROKERS_PROXY : FILTER_PROXY, err);
}

static int take_listeners(struct proxy *proxy)
{
	int fds[CHANNEL_DESCRIPTORS_MOST];
	int count = channel_receive_fds(PROXY_SUPERVISOR_FD, fds, COUNT(fds));

	TRY(count);
	for (int i = 0; i < count; i++)
		TRY(add_listener(proxy, fds[i], 0));
	return 0;
}

static int start(struct proxy *proxy, struct error *err)
{
	TRY(confine(proxy, err));
	if (take_listeners(proxy) < 0)
		return fail_errno(err, "cannot watch the task's listening sockets");
	if (watch(proxy, PROXY_RESOLVER_FD, EPOLLIN, SOURCE_RESOLVER) < 0 ||
	    watch(proxy, PROXY_SUPERVISOR_FD, EPOLLIN, SOURCE_SUPERVISOR) < 0)
		return fail_errno(err, "cannot watch the channels to the supervisor");
	return 0;
}

int main(void)
{
	static struct proxy proxy = {
		.inside = -1,
		.opening = TAILQ_HEAD_INITIALIZER(proxy.opening),
		.established = TAILQ_HEAD_INITIALIZER(proxy.established),
		.closed = TAILQ_HEAD_INITIALIZER(proxy.closed),
	};
	static struct error trouble;

	helper_begin(PROXY_PROGRAM);

	int started = start(&proxy, &trouble);

	if (channel_send(PROXY_SUPERVISOR_FD, &trouble, sizeof trouble) == 0 && started == 0)
		serve(&proxy);
	_exit(STATUS_FAILED);
}
