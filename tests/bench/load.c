/*
 * The load for bench/egress.py: a server on loopback, and two clients.
 *
 *   load serve PORT
 *   load measure ROUTE HOST PORT      prints bytes a second down and up, and connections a second
 *   load hold ROUTE HOST PORT COUNT   at each line of input, opens COUNT connections or closes them
 *
 * ROUTE is `direct`, or `tunnel` for CONNECT through $https_proxy. A request is a NUL, so that no
 * proxy takes it for HTTP or TLS, and a letter. The server echoes it, then does what it says.
 * Any failure ends the program: a figure is never made of connections that did not work.
 */
#include <err.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#define BULK_SECONDS 0.4

enum { BLOCK = 128 * 1024, RATE_SECONDS = 1, CLIENTS = 4, HELD_MOST = 10000 };
enum request { STAY = 's', CLOSE = 'c', DOWNLOAD = 'd', UPLOAD = 'u' };

struct route {
	struct addrinfo *peer;
	char tunnel[600]; /* the CONNECT request, or "" */
};

struct race {
	const struct route *route;
	double end;
	atomic_long connections;
};

static int must(long result, const char *action)
{
	if (result < 0)
		err(1, "cannot %s", action);
	return (int)result;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static struct addrinfo *resolve(const char *host, const char *port)
{
	struct addrinfo *found;
	int code =
		getaddrinfo(host, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);

	if (code != 0)
		errx(1, "cannot resolve %s: %s", host, gai_strerror(code));
	return found;
}

static int open_socket(const struct addrinfo *address)
{
	int fd = must(socket(address->ai_family, SOCK_STREAM, 0), "make a socket");

	must(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)), "set TCP_NODELAY");
	return fd;
}

static size_t put(int fd, const void *data, size_t size)
{
	return (size_t)must(send(fd, data, size, MSG_NOSIGNAL), "send");
}

static size_t get(int fd, void *data, size_t size, int flags)
{
	int count = must(recv(fd, data, size, flags), "receive");

	if (count == 0)
		errx(1, "a connection ended early");
	return (size_t)count;
}

/* Sends zeros and a final 1. Returns how many bytes that was, once all are known to have arrived.
 */
static double pour(int fd)
{
	static char block[BLOCK];
	uint64_t sent = 0, arrived = 0;

	/* Untouched, the block would be one shared page, which is cheaper to copy than real data.
	 */
	explicit_bzero(block, sizeof block);
	for (double end = now() + BULK_SECONDS; now() < end;)
		sent += put(fd, block, sizeof block);
	sent += put(fd, "\1", 1);
	get(fd, &arrived, sizeof arrived, MSG_WAITALL);
	if (arrived != sent)
		errx(1, "the bytes that arrived are not as many as were sent");
	return (double)sent;
}

/* The other end of pour(). */
static double drain(int fd)
{
	static char block[BLOCK];
	uint64_t arrived = 0;
	size_t count;

	do {
		count = get(fd, block, sizeof block, 0);
		arrived += count;
	} while (block[count - 1] == 0);
	put(fd, &arrived, sizeof arrived);
	return (double)arrived;
}

/* A transfer holds the server up, which is harmless: nothing else is measured meanwhile. */
static void answer(int fd)
{
	char request[2];
	bool asked = recv(fd, request, sizeof request, MSG_WAITALL) == sizeof request;

	if (asked)
		put(fd, request, sizeof request);
	if (asked && request[1] == DOWNLOAD)
		pour(fd);
	if (asked && request[1] == UPLOAD)
		drain(fd);
	if (!asked || request[1] == CLOSE)
		close(fd);
}

static void watch(int poller, int fd)
{
	must(epoll_ctl(poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN, { .fd = fd } }),
	     "watch a socket");
}

static _Noreturn void serve(const struct addrinfo *address)
{
	int listener = open_socket(address);
	int poller = must(epoll_create1(0), "create an epoll instance");

	must(bind(listener, address->ai_addr, address->ai_addrlen), "bind");
	must(listen(listener, SOMAXCONN), "listen");
	watch(poller, listener);
	for (;;) {
		struct epoll_event ready[64];
		int count = epoll_wait(poller, ready, sizeof ready / sizeof *ready, -1);

		for (int i = 0; i < count; i++)
			if (ready[i].data.fd == listener)
				watch(poller, must(accept(listener, NULL, NULL), "accept"));
			else
				answer(ready[i].data.fd);
	}
}

static struct route find_route(const char *kind, const char *host, const char *port)
{
	const char *url = getenv("https_proxy");
	char proxy_host[256], proxy_port[6];

	if (strcmp(kind, "direct") == 0)
		return (struct route){ resolve(host, port) };
	if (strcmp(kind, "tunnel") != 0)
		errx(2, "a route is 'direct' or 'tunnel', not '%s'", kind);
	if (!url || sscanf(url, "http://%255[^:]:%5[0-9]", proxy_host, proxy_port) != 2)
		errx(2, "a tunnel needs https_proxy=http://HOST:PORT");

	struct route route = { resolve(proxy_host, proxy_port) };

	snprintf(route.tunnel, sizeof route.tunnel, "CONNECT %s:%s HTTP/1.1\r\nHost: %s:%s\r\n\r\n",
		 host, port, host, port);
	return route;
}

/* The server never speaks first, so all that can be read here is the proxy's. */
static void open_tunnel(int fd, const char *request)
{
	char head[4096] = "";

	put(fd, request, strlen(request));
	for (size_t size = 0; !strstr(head, "\r\n\r\n");)
		size += get(fd, head + size, sizeof head - 1 - size, 0);
	if (strncmp(head + strlen("HTTP/1.1"), " 200", 4) != 0)
		errx(1, "the proxy answered %.*s", (int)strcspn(head, "\r"), head);
}

static void ask(int fd, enum request what)
{
	char request[2] = { 0, (char)what }, echo[2] = { 0 };

	put(fd, request, sizeof request);
	get(fd, echo, sizeof echo, MSG_WAITALL);
	if (memcmp(request, echo, sizeof echo) != 0)
		errx(1, "the reply is not the server's");
}

static int dial(const struct route *route, enum request what)
{
	int fd = open_socket(route->peer);

	must(connect(fd, route->peer->ai_addr, route->peer->ai_addrlen), "connect");
	if (route->tunnel[0])
		open_tunnel(fd, route->tunnel);
	ask(fd, what);
	return fd;
}

static double bytes_a_second(const struct route *route, enum request what)
{
	int fd = dial(route, what);
	double start = now();
	double bytes = what == UPLOAD ? pour(fd) : drain(fd);
	double seconds = now() - start;

	close(fd);
	return bytes / seconds;
}

static void *keep_dialling(void *context)
{
	struct race *race = context;

	for (; now() < race->end; race->connections++) {
		int fd = dial(race->route, CLOSE);

		if (must(recv(fd, &(char){ 0 }, 1, 0), "await the server's close") != 0)
			errx(1, "the reply is too long");
		/* A reset leaves no TIME_WAIT, whatever the settings of a task's namespace. */
		must(setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
				sizeof(struct linger)),
		     "set SO_LINGER");
		close(fd);
	}
	return NULL;
}

static double connections_a_second(const struct route *route)
{
	double start = now();
	struct race race = { route, start + RATE_SECONDS };
	pthread_t clients[CLIENTS];

	for (int i = 0; i < CLIENTS; i++)
		if (pthread_create(&clients[i], NULL, keep_dialling, &race) != 0)
			errx(1, "cannot start a client's thread");
	for (int i = 0; i < CLIENTS; i++)
		pthread_join(clients[i], NULL);
	return (double)race.connections / (now() - start);
}

static void measure(struct route route)
{
	printf("%.0f\n", bytes_a_second(&route, DOWNLOAD));
	printf("%.0f\n", bytes_a_second(&route, UPLOAD));
	printf("%.0f\n", connections_a_second(&route));
}

/* Says what state the connections are in, and waits to be told to go on. */
static bool pause_at(const char *state)
{
	puts(state);
	fflush(stdout);
	return getchar() == '\n';
}

static void hold(struct route route, long count)
{
	static int held[HELD_MOST];

	if (count < 1 || count > HELD_MOST)
		errx(2, "the count must be from 1 to %d", HELD_MOST);
	while (pause_at("closed")) {
		for (long i = 0; i < count; i++)
			held[i] = dial(&route, STAY);
		for (long i = 0; i < count; i++)
			ask(held[i], STAY);
		pause_at("open");
		for (long i = 0; i < count; i++)
			close(held[i]);
	}
}

int main(int argc, char **argv)
{
	if (argc == 3 && strcmp(argv[1], "serve") == 0)
		serve(resolve("127.0.0.1", argv[2]));
	else if (argc == 5 && strcmp(argv[1], "measure") == 0)
		measure(find_route(argv[2], argv[3], argv[4]));
	else if (argc == 6 && strcmp(argv[1], "hold") == 0)
		hold(find_route(argv[2], argv[3], argv[4]), strtol(argv[5], NULL, 10));
	else
		errx(2, "usage: serve PORT | measure ROUTE HOST PORT | hold ROUTE HOST PORT COUNT");
	return 0;
}
