#include "helpers/proxy/proxy.h"

#include "base/channel.h"
#include "base/clock.h"
#include "base/process.h"
#include "helpers/proxy/handover.h"
#include "helpers/proxy/listeners.h"
#include "helpers/proxy/name_service.h"
#include "helpers/proxy/relay.h"
#include "helpers/proxy/route.h"
#include "netns/netns.h"
#include "seccomp/filter.h"
#include "seccomp/privileges.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

enum { CONNECTIONS_MOST = 4096, SPARE_DESCRIPTORS = 256, EVENTS_A_TURN = 64 };

/* The descriptors that are not connections, as epoll knows them. No pointer is that small. */
enum { SOURCE_RESOLVER, SOURCE_SUPERVISOR, SOURCE_INIT, SOURCE_FIRST_DOOR };

typedef void step(struct connection *connection);

/* clang-format off */
static const struct {
	step *on_event;
	step *on_deadline;
} phases[PHASE_CLOSED + 1] = {
	[PHASE_ANSWERING]         = { name_service_answer,   connection_finish },
	[PHASE_READING]           = { door_read_request,     relay_stop_waiting },
	[PHASE_AWAITING_BROKER]   = { handover_await_broker, NULL },
	[PHASE_RESOLVING]         = { NULL,                  route_stop_resolving },
	[PHASE_DIALLING]          = { route_dial,            NULL },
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

static size_t connection_limit(void)
{
	struct rlimit files = { 0 };

	process_allow_many_files();
	getrlimit(RLIMIT_NOFILE, &files);
	if (files.rlim_cur >= 2 * CONNECTIONS_MOST + SPARE_DESCRIPTORS)
		return CONNECTIONS_MOST;
	return files.rlim_cur * 3 / 8;
}

static int confine(const struct proxy *proxy, struct error *err)
{
	for (char **variable = environ; variable && *variable; variable++)
		explicit_bzero(*variable, strlen(*variable));
	/* splice() has no MSG_NOSIGNAL. */
	signal(SIGPIPE, SIG_IGN);
	TRY(privileges_drop(err));
	return syscall_filter_load(proxy->broker < 0 ? FILTER_PROXY : FILTER_BROKERS_PROXY, err);
}

static int watch(const struct proxy *proxy, int fd, uint32_t events, uint64_t source)
{
	return epoll_ctl(proxy->poller, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ events, { .u64 = source } });
}

static void accept_clients(struct proxy *proxy, const struct door *door)
{
	int client;

	if (door->inner_port && !proxy->may_borrow)
		return;
	while ((client = accept4(door->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0) {
		struct connection *connection = connection_open(proxy, client);

		if (connection)
			door_admit(connection, door);
	}
	proxy->crowded |= errno != EAGAIN;
}

static void take_answer(struct proxy *proxy)
{
	struct answer answer;

	if (channel_receive(proxy->resolver, &answer, sizeof answer) < 0)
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
static bool take_events(struct proxy *proxy, door_list doors, int64_t deadline)
{
	struct epoll_event ready[EVENTS_A_TURN];
	int count = epoll_wait(proxy->poller, ready, EVENTS_A_TURN, clock_until(deadline));

	for (int i = 0; i < count; i++) {
		uint64_t source = ready[i].data.u64;

		if (source == SOURCE_SUPERVISOR)
			_exit(0);
		else if (source == SOURCE_RESOLVER)
			take_answer(proxy);
		else if (source == SOURCE_INIT)
			proxy->crowded = proxy->may_borrow = netns_take_offer(proxy->inside) == 0;
		else if (source < SOURCE_FIRST_DOOR + doors.count)
			accept_clients(proxy, &doors.items[source - SOURCE_FIRST_DOOR]);
		else
			advance(ready[i].data.ptr);
	}
	if (proxy->crowded) {
		proxy->crowded = false;
		FOR_EACH (door, doors)
			accept_clients(proxy, door);
	}
	return count > 0 || proxy->crowded;
}

static _Noreturn void serve(struct proxy *proxy, door_list doors)
{
	int64_t deadline = NO_DEADLINE;
	int64_t rest = NO_DEADLINE;

	for (;;) {
		if (take_events(proxy, doors, deadline < rest ? deadline : rest) &&
		    rest == NO_DEADLINE)
			rest = clock_now() + PROCESS_REST_AFTER;
		routes_ask(proxy);
		deadline = meet_deadlines(proxy);
		free_closed(proxy);
		if (clock_now() >= rest) {
			flows_rest();
			process_rest();
			rest = NO_DEADLINE;
		}
	}
}

int proxy_serve(const struct network_policy *policy, struct names names,
		struct proxy_channels channels, struct error *err)
{
	struct proxy proxy = {
		.policy = policy,
		.names = names,
		.meter = channels.meter,
		.poller = epoll_create1(EPOLL_CLOEXEC),
		.events = channels.events,
		.resolver = channels.resolver,
		.inside = channels.inside,
		.broker = channels.broker,
		.open_most = connection_limit(),
	};

	if (proxy.poller < 0)
		return fail_errno(err, "cannot create an epoll instance");
	TAILQ_INIT(&proxy.opening);
	TAILQ_INIT(&proxy.established);
	TAILQ_INIT(&proxy.closed);
	TRY(confine(&proxy, err));
	for (size_t i = 0; i < channels.doors.count; i++) {
		int listener = channels.doors.items[i].listener;

		socket_tune(listener);
		if (watch(&proxy, listener, EPOLLIN | EPOLLET, SOURCE_FIRST_DOOR + i) < 0)
			return fail_errno(err, "cannot watch the task's listening sockets");
	}
	if ((proxy.inside >= 0 &&
	     watch(&proxy, proxy.inside, EPOLLIN | EPOLLONESHOT, SOURCE_INIT) < 0) ||
	    watch(&proxy, proxy.resolver, EPOLLIN, SOURCE_RESOLVER) < 0 ||
	    watch(&proxy, proxy.events, EPOLLRDHUP, SOURCE_SUPERVISOR) < 0 ||
	    channel_send(proxy.events, &(struct error){ 0 }, sizeof(struct error)) < 0)
		return fail_errno(err, "cannot watch the channels to the supervisor");
	serve(&proxy, channels.doors);
}
