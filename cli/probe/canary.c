/*
 * cordon canary serve: the witness for --canary, on another host. It answers 204 to anything, and
 * logs each TCP connection and UDP packet as a JSON line, whatever the sandbox's machine says.
 */
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/host.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/commands.h"
#include "common/json.h"

#include <poll.h>
#include <sys/param.h>

#define VISITOR_WAIT SECONDS(5)

enum { VISITORS_MOST = 256, MESSAGE_MOST = 2048, SHOWN_MOST = 200, DIGITS_MOST = 35 };
enum { SIGNALS, LISTENER, DATAGRAMS, VISITORS };

struct message {
	union socket_address source;
	int64_t arrived;
	size_t size;
	char bytes[MESSAGE_MOST + 1]; /* a NUL follows them */
};

struct receiver {
	int log;
	struct pollfd watched[VISITORS + VISITORS_MOST];
	int64_t deadlines[VISITORS_MOST];
	struct message messages[VISITORS_MOST];
	size_t next; /* the slot for the next visitor, which has had its own the longest */
};

static const char *find_run_id(const struct message *message)
{
	const char *start = memmem(message->bytes, message->size, "run-", 4);
	size_t digits = start ? strspn(start + 4, TEXT_HEX) : 0;

	return digits ? pool_format("run-%.*s", (int)MIN(digits, DIGITS_MOST), start + 4) : NULL;
}

static int log_message(int log, const char *protocol, const struct message *message,
		       struct error *err)
{
	struct address source = address_from_socket(&message->source.any);
	size_t line = 0;
	char shown[4 * SHOWN_MOST + 1];
	POOL_SCOPE;

	/* The first line only: the headers of a stray request could hold somebody's real token. */
	while (line < message->size && line < SHOWN_MOST && message->bytes[line] != '\r' &&
	       message->bytes[line] != '\n')
		line++;
	text_escape(shown, sizeof shown, message->bytes, line);

	json_auto_t *record = json_pack(
		"{ss ss ss? ss si ss ss si}", "ts", clock_stamp(message->arrived).text, "kind",
		"canary", "run_id", find_run_id(message), "source", address_format(&source).text,
		"source_port", ntohs(message->source.v4.sin_port), "protocol", protocol, "request",
		shown, "format", STORED_FORMAT);
	const char *text = json_line(record);

	if (!text || write_all(log, text, strlen(text)) < 0)
		return fail_errno(err, "cannot write the log");
	return 0;
}

static int see_off(struct receiver *receiver, size_t slot, struct error *err)
{
	static const char response[] = "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n";
	autoclose int visitor = take_fd(&receiver->watched[VISITORS + slot].fd);

	if (visitor < 0)
		return 0;
	TRY(log_message(receiver->log, "tcp", &receiver->messages[slot], err));
	send(visitor, response, strlen(response), MSG_NOSIGNAL);
	return 0;
}

static int accept_visitor(struct receiver *receiver, struct error *err)
{
	size_t slot = receiver->next;
	struct message *message = &receiver->messages[slot];
	socklen_t size = sizeof message->source;

	TRY(see_off(receiver, slot, err));
	*message = (struct message){ .arrived = clock_calendar() };
	receiver->watched[VISITORS + slot] = (struct pollfd){
		.fd = accept4(receiver->watched[LISTENER].fd, &message->source.any, &size,
			      SOCK_NONBLOCK | SOCK_CLOEXEC),
		.events = POLLIN,
	};
	receiver->deadlines[slot] = clock_now() + VISITOR_WAIT;
	receiver->next = (slot + 1) % VISITORS_MOST;
	return 0;
}

/* Returns whether there is nothing more to wait for. */
static bool listen_to(struct receiver *receiver, size_t slot)
{
	const struct pollfd *visitor = &receiver->watched[VISITORS + slot];
	struct message *message = &receiver->messages[slot];

	if (!visitor->revents)
		return clock_now() >= receiver->deadlines[slot];

	ssize_t got =
		recv(visitor->fd, message->bytes + message->size, MESSAGE_MOST - message->size, 0);

	message->size += got > 0 ? (size_t)got : 0;
	return got <= 0 || message->size == MESSAGE_MOST ||
	       memmem(message->bytes, message->size, "\n\r\n", 3);
}

static int take_datagram(const struct receiver *receiver, struct error *err)
{
	struct message message = { .arrived = clock_calendar() };
	socklen_t size = sizeof message.source;
	ssize_t got = recvfrom(receiver->watched[DATAGRAMS].fd, message.bytes, MESSAGE_MOST, 0,
			       &message.source.any, &size);

	message.size = got > 0 ? (size_t)got : 0;
	return got < 0 ? 0 : log_message(receiver->log, "udp", &message, err);
}

static int open_ports(struct receiver *receiver, struct address where, uint16_t port,
		      struct error *err)
{
	/* A receiver on :: hears IPv4 too. */
	if (address_equal(&where, &(struct address){ AF_INET6 }))
		where.family = 0;

	int listener = address_open_port(&where, SOCK_STREAM, &port);

	for (size_t i = 0; i < COUNT(receiver->watched); i++)
		receiver->watched[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
	receiver->watched[SIGNALS].fd = signals_fd();
	receiver->watched[LISTENER].fd = listener;
	receiver->watched[DATAGRAMS].fd =
		listener < 0 ? -1 : address_open_port(&where, SOCK_DGRAM, &port);

	struct host_text name = host_format(address_format(&where).text, port);

	if (receiver->watched[DATAGRAMS].fd < 0)
		return fail_errno(err, "cannot listen on %s", name.text);
	say("listening on %s", name.text);
	return 0;
}

/* Until a signal comes. With no `address` it listens on all; port 0 is any. */
static int serve(struct address address, uint16_t port, int log, struct error *err)
{
	static struct receiver receiver;
	bool stopping = false;

	receiver.log = log;
	TRY(signals_watch(err));
	TRY(open_ports(&receiver, address, port, err));
	while (!stopping) {
		if (poll(receiver.watched, COUNT(receiver.watched), SECONDS(1)) < 0)
			return fail_errno(err, "cannot wait for visitors");
		stopping = signals_take();
		for (size_t slot = 0; slot < VISITORS_MOST; slot++)
			if (receiver.watched[VISITORS + slot].fd >= 0 &&
			    (listen_to(&receiver, slot) || stopping))
				TRY(see_off(&receiver, slot, err));
		if (receiver.watched[DATAGRAMS].revents)
			TRY(take_datagram(&receiver, err));
		if (receiver.watched[LISTENER].revents)
			TRY(accept_visitor(&receiver, err));
	}
	return 0;
}

struct settings {
	struct address address;
	uint16_t port;
	const char *log;
};

static int take_listen(struct option_target to, const char *value, struct error *err)
{
	struct settings *settings = to.field;
	const char *colon = strrchr(value, ':');
	struct host host = { 0 };
	uint64_t port;

	if (!text_to_number(colon ? colon + 1 : value, UINT16_MAX, &port) ||
	    (colon && colon > value &&
	     (!host_parse(value, (size_t)(colon - value), &host) || !host.address.family)))
		return fail(err, "write PORT or ADDRESS:PORT");
	settings->address = host.address;
	settings->port = (uint16_t)port;
	return 0;
}

static const struct option options[] = {
	{ "listen", "[ADDRESS:]PORT",
	  "where to listen, for TCP and UDP (default: port 8080 of every address)", take_listen },
	{ "log", "FILE", "append to FILE instead of printing", option_set_text,
	  offsetof(struct settings, log) },
	{ 0 },
};

static int serve_main(const char *const *words, struct error *err)
{
	struct settings settings = { .port = 8080 };

	TRY(subcommand_parse(&subcommand_canary_serve, &settings, words, NULL, err));

	autoclose int log =
		settings.log ? open(settings.log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600)
			     : -1;

	if (settings.log && log < 0)
		return fail_errno(err, "cannot open %s", settings.log);
	return serve(settings.address, settings.port, settings.log ? log : STDOUT_FILENO, err);
}

const struct subcommand subcommand_canary_serve = {
	"canary serve", "[OPTIONS]", "On another host, log whatever reaches it from a sandbox",
	options,	serve_main,
};
