#include "proxy/proxy.h"

#include "core/channel.h"
#include "core/cleanup.h"
#include "core/clock.h"
#include "proxy/connection.h"
#include "seccomp/filter.h"
#include "seccomp/privileges.h"

#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>

enum { CONNECTIONS_MOST = 4096, SPARE_DESCRIPTORS = 256, EVENTS_A_TURN = 64, TICK = 250 };

/* The descriptors that are not connections, as epoll knows them. */
enum { SOURCE_LISTENER = 1, SOURCE_RESOLVER, SOURCE_SUPERVISOR };

static size_t connection_limit(void)
{
	struct rlimit files = { 0 };

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	if (files.rlim_cur >= 2 * CONNECTIONS_MOST + SPARE_DESCRIPTORS)
		return CONNECTIONS_MOST;
	return files.rlim_cur * 3 / 8;
}

static int confine(struct error *err)
{
	for (char **variable = environ; variable && *variable; variable++)
		explicit_bzero(*variable, strlen(*variable));
	TRY(privileges_drop(err));
	return syscall_filter_load(FILTER_PROXY, err);
}

static int watch(const struct proxy *proxy, int fd, uint32_t events, uint64_t source)
{
	return epoll_ctl(proxy->poller, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ events, { .u64 = source } });
}

static void accept_clients(struct proxy *proxy, int listener)
{
	int client;

	/* Should descriptors run out, the rest wait in the kernel until the next turn. */
	while ((client = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0)
		connection_accept(proxy, client);
}

static void take_answer(struct proxy *proxy)
{
	struct answer answer;

	if (channel_receive(proxy->resolver, &answer, sizeof answer) < 0)
		_exit(STATUS_FAILED);
	connections_take_answer(proxy, &answer);
}

static void tidy_up(struct proxy *proxy)
{
	int64_t now = clock_now();
	struct connection *next;

	for (struct connection *at = TAILQ_FIRST(&proxy->opening); at; at = next) {
		next = TAILQ_NEXT(at, siblings);
		if (at->deadline <= now)
			connection_expire(at);
	}
	for (struct connection *at = TAILQ_FIRST(&proxy->closed); at; at = next) {
		next = TAILQ_NEXT(at, siblings);
		free(at);
	}
	TAILQ_INIT(&proxy->closed);
}

static _Noreturn void serve(struct proxy *proxy, int listener)
{
	for (;;) {
		struct epoll_event ready[EVENTS_A_TURN];
		int count = epoll_wait(proxy->poller, ready, EVENTS_A_TURN,
				       TAILQ_EMPTY(&proxy->opening) ? -1 : TICK);

		for (int i = 0; i < count; i++) {
			if (ready[i].data.u64 == SOURCE_SUPERVISOR)
				_exit(0);
			else if (ready[i].data.u64 == SOURCE_LISTENER)
				accept_clients(proxy, listener);
			else if (ready[i].data.u64 == SOURCE_RESOLVER)
				take_answer(proxy);
			else
				connection_advance(ready[i].data.ptr);
		}
		if (!TAILQ_EMPTY(&proxy->closed))
			accept_clients(proxy, listener);
		connections_ask(proxy);
		tidy_up(proxy);
	}
}

int proxy_serve(const struct egress_rules *rules, struct proxy_channels channels, struct error *err)
{
	struct proxy proxy = {
		.rules = rules,
		.poller = epoll_create1(EPOLL_CLOEXEC),
		.events = channels.events,
		.resolver = channels.resolver,
		.open_most = connection_limit(),
	};

	if (proxy.poller < 0)
		return fail_errno(err, "cannot create an epoll instance");
	TAILQ_INIT(&proxy.opening);
	TAILQ_INIT(&proxy.established);
	TAILQ_INIT(&proxy.closed);
	TRY(confine(err));

	int listener = channel_receive_fd(channels.handover);

	close_fd(&channels.handover);
	if (listener < 0 || watch(&proxy, listener, EPOLLIN | EPOLLET, SOURCE_LISTENER) < 0 ||
	    watch(&proxy, proxy.resolver, EPOLLIN, SOURCE_RESOLVER) < 0 ||
	    watch(&proxy, proxy.events, EPOLLRDHUP, SOURCE_SUPERVISOR) < 0 ||
	    channel_send(proxy.events, &(struct error){ 0 }, sizeof(struct error)) < 0)
		return fail_errno(err, "cannot take over the task's listening socket");
	serve(&proxy, listener);
}
