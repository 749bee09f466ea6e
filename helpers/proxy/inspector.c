#include "helpers/proxy/inspector.h"

#include "base/text.h"
#include "helpers/proxy/tls.h"

#include <ctype.h>
#include <stdlib.h>

#define HTTP2_PREFACE "PRI * HTTP/2.0"

enum { HELD_MOST = HTTP_HEAD_MOST, HTTPS_PORT = 443 };

enum line_kind { LINE_UNDECIDED, LINE_REQUEST, LINE_OTHER };

void inspector_release(struct inspector *inspector)
{
	free(inspector->held.bytes);
	inspector->held = (struct writer){ 0 };
	inspector->passed = 0;
	inspector->line = (struct request_line){ 0 };
}

static bool refuse(struct inspector *inspector, enum reason reason, const char *detail)
{
	inspector->state = INSPECT_REFUSED;
	inspector->refusal = (struct decision){ reason, detail };
	return false;
}

static void pass(struct inspector *inspector, struct slice bytes, struct flow *out)
{
	if (!flow_queue(out, bytes))
		refuse(inspector, REASON_TOO_MANY_CONNECTIONS, "the proxy has no memory left");
}

/* Passes what was held, or what it was rewritten to, and goes on in another state. */
static void let_go(struct inspector *inspector, struct slice bytes, enum inspection next,
		   struct flow *out)
{
	struct slice passed;

	inspector->state = next;
	read_bytes(&bytes, inspector->passed, &passed);
	pass(inspector, bytes, out);
	inspector_release(inspector);
}

/* Takes as much as there is room for. */
static void hold(struct inspector *inspector, struct slice *bytes)
{
	struct writer *held = &inspector->held;
	struct slice taken;

	if (!held->bytes) {
		held->bytes = malloc(HELD_MOST);
		held->capacity = held->bytes ? HELD_MOST : 0;
	}

	size_t room = held->capacity - held->size;

	read_bytes(bytes, bytes->size < room ? bytes->size : room, &taken);
	write_slice(held, taken);
}

/* An address is allowed under any name that is not denied; a name only under its own. */
static bool judge_name(struct inspector *inspector, struct slice name, const char *where)
{
	char shown[HOST_NAME_MOST + 1];
	struct host asked;
	bool named = host_parse(name.bytes, name.size, &asked);

	if (inspector->host->address.family && (named || !name.size)) {
		const struct rule *denial =
			named ? rules_find(inspector->rules->deny, &asked, inspector->port) : NULL;

		return !denial || refuse(inspector, REASON_DENY_RULE, denial->text);
	}
	if (named && text_equal(asked.name, inspector->host->name))
		return true;
	text_escape(shown, sizeof shown, name.bytes, name.size);
	text_append(inspector->detail, sizeof inspector->detail, "%s names %s, not this host",
		    where, name.size ? shown : "nothing");
	return refuse(inspector, REASON_NAME_MISMATCH, inspector->detail);
}

bool inspector_judge(struct inspector *inspector, const struct http_request *request)
{
	struct slice host = request->host_header;
	uint16_t port;

	if (request->host_headers > 1)
		return refuse(inspector, REASON_BAD_REQUEST, "Host is given twice");
	if (request->form != HTTP_PATH_ONLY &&
	    !judge_name(inspector, request->host, "its request line"))
		return false;
	if (host.size)
		host_split_port(host.bytes, host.size, &host.size, &port);
	return !request->host_headers || judge_name(inspector, host, "its Host header");
}

/* What some server takes for a space. */
static bool line_is_blank(char byte)
{
	return byte && strchr(" \t\v\f\r\x1c\x1d\x1e\x1f\x85\xa0", byte);
}

static bool ends_with(const struct request_line *line, const char *text)
{
	uint64_t last = line->last;

	for (size_t i = strlen(text); i--; last >>= 8)
		if ((char)last != text[i])
			return false;
	return true;
}

static bool word_is(const struct request_line *line, const char *text)
{
	return line->length == strlen(text) && ends_with(line, text);
}

static enum line_kind end_word(struct request_line *line)
{
	if (line->word == 0)
		line->gets = word_is(line, "get");
	line->word += line->length > 0;
	line->length = line->last = 0;
	/* Some servers allow spaces in a path; otherwise the version is the third word or none. */
	return line->word > 2 && !line->has_path ? LINE_OTHER : LINE_UNDECIDED;
}

static enum line_kind take_byte(struct request_line *line, char byte, bool web_port)
{
	if (byte == '\n' || (!byte && !line->has_path))
		return LINE_OTHER;
	if (line_is_blank(byte))
		return end_word(line);
	if (line->word == 0 && !strchr(HTTP_TOKEN, byte))
		return LINE_OTHER;
	line->length++;
	line->last = line->last << 8 | (uint8_t)tolower((unsigned char)byte);
	if (line->word == 1)
		line->has_path |=
			word_is(line, "/") || word_is(line, "*") || ends_with(line, "://");
	if (line->word > 1 && word_is(line, "http/"))
		return LINE_REQUEST;
	return line->has_path && (web_port || line->gets) ? LINE_REQUEST : LINE_UNDECIDED;
}

/*
 * Whether the first line of a stream is one that a server could take for an HTTP request. It is as
 * lenient as servers are, since what it lets go is never looked at again. On the web's own ports, a
 * method and a path are enough.
 */
static enum line_kind request_line_read(struct request_line *line, struct slice bytes,
					bool web_port)
{
	enum line_kind kind = LINE_UNDECIDED;

	for (size_t i = 0; i < bytes.size && kind == LINE_UNDECIDED; i++)
		kind = take_byte(line, bytes.bytes[i], web_port);
	return kind;
}

static void find_start(struct inspector *inspector, struct slice *bytes, struct flow *out)
{
	struct slice first = { bytes->bytes, 1 };

	if (line_is_blank(first.bytes[0]) || first.bytes[0] == '\n') {
		/* Servers skip empty lines before a request. */
		read_bytes(bytes, 1, &first);
		pass(inspector, first, out);
	} else if (!inspector->only_http &&
		   tls_guess(first, inspector->port == HTTPS_PORT) != TLS_NOT) {
		inspector->state = INSPECT_HELLO;
		inspector->protocol = PROTOCOL_TLS;
	} else {
		inspector->state = inspector->only_http ? INSPECT_HEAD : INSPECT_FIRST_LINE;
		inspector->protocol = PROTOCOL_HTTP;
	}
}

static void read_first_line(struct inspector *inspector, struct slice *bytes, struct flow *out)
{
	enum line_kind kind =
		request_line_read(&inspector->line, *bytes, port_is_web(inspector->port));
	struct slice all = *bytes;

	if (kind == LINE_REQUEST) {
		inspector->state = INSPECT_HEAD;
	} else if (kind == LINE_OTHER) {
		let_go(inspector, written(&inspector->held), INSPECT_OVER, out);
	} else {
		hold(inspector, bytes);
		inspector->passed = inspector->held.size;
		*bytes = slice_of("");
		pass(inspector, all, out);
	}
}

/* So that a client which sends no more than that line is not kept waiting for its refusal. */
static bool lacks_a_version(struct slice head)
{
	struct slice line;

	return read_line(&head, &line) &&
	       !memmem(line.bytes, line.size, " HTTP/", strlen(" HTTP/"));
}

static void take_head(struct inspector *inspector, struct slice head, struct flow *out)
{
	struct slice line = head;
	struct http_request request;
	const char *fault = http_parse_request(head, &request);

	/* gRPC speaks this to hosts of its own; the web's shared front ends are on the web's ports.
	 */
	if (read_word(&line, HTTP2_PREFACE) && !port_is_web(inspector->port)) {
		let_go(inspector, head, INSPECT_OVER, out);
	} else if (fault) {
		refuse(inspector, REASON_BAD_REQUEST, fault);
	} else if (inspector_judge(inspector, &request)) {
		struct host_text host = rule_for(inspector->host->name, inspector->port);

		inspector->body = request.body;
		inspector->has_passed_a_request = true;
		inspector->only_http = !request.upgrades;
		let_go(inspector, http_pass_request(head, &request, host.text), INSPECT_BODY, out);
	}
}

static void read_head(struct inspector *inspector, struct slice *bytes, struct flow *out)
{
	size_t before = inspector->held.size;
	struct slice head;

	hold(inspector, &(struct slice){ bytes->bytes, bytes->size });

	size_t size = http_head_size(written(&inspector->held));

	/* What lies behind the head is left for the next state. */
	read_bytes(bytes, (size ? size : inspector->held.size) - before, &head);
	if (lacks_a_version(written(&inspector->held)))
		refuse(inspector, REASON_BAD_REQUEST, "the request line has no HTTP version");
	else if (size)
		take_head(inspector, (struct slice){ inspector->held.bytes, size }, out);
	else if (inspector->held.size == inspector->held.capacity)
		refuse(inspector, REASON_BAD_REQUEST, "its head is over 64 KiB");
}

static void read_body(struct inspector *inspector, struct slice *bytes, struct flow *out)
{
	struct slice body;

	read_bytes(bytes, http_body_measure(&inspector->body, *bytes), &body);
	if (inspector->body.state == BODY_MALFORMED) {
		refuse(inspector, REASON_BAD_REQUEST, "the body's chunks are malformed");
		return;
	}
	if (inspector->body.state == BODY_ENDED)
		inspector->state = INSPECT_START;
	pass(inspector, body, out);
}

static void read_hello(struct inspector *inspector, struct slice *bytes, struct flow *out)
{
	struct slice name;

	hold(inspector, bytes);

	struct slice held = written(&inspector->held);
	enum tls_guess guess = tls_guess(held, inspector->port == HTTPS_PORT);

	if (guess == TLS_NOT)
		let_go(inspector, held, INSPECT_OVER, out);
	if (guess != TLS_SURELY)
		return;

	enum tls_hello hello = tls_server_name(held, &name);

	if (hello == HELLO_MALFORMED)
		refuse(inspector, REASON_BAD_REQUEST, "its TLS hello is malformed");
	else if (hello == HELLO_PARTIAL && held.size == inspector->held.capacity)
		refuse(inspector, REASON_BAD_REQUEST, "its TLS hello is over 64 KiB");
	else if (hello == HELLO_WHOLE && judge_name(inspector, name, "its TLS hello"))
		let_go(inspector, held, INSPECT_OVER, out);
}

bool inspector_take(struct inspector *inspector, struct slice bytes, struct flow *out)
{
	static void (*const steps[])(struct inspector *, struct slice *, struct flow *) = {
		[INSPECT_START] = find_start, [INSPECT_FIRST_LINE] = read_first_line,
		[INSPECT_HELLO] = read_hello, [INSPECT_HEAD] = read_head,
		[INSPECT_BODY] = read_body,
	};

	while (bytes.size && inspector->state < INSPECT_OVER)
		steps[inspector->state](inspector, &bytes, out);
	if (inspector->state == INSPECT_OVER)
		pass(inspector, bytes, out);
	return inspector->state != INSPECT_REFUSED;
}

bool inspector_is_waiting(const struct inspector *inspector)
{
	return inspector->state == INSPECT_HELLO || inspector->state == INSPECT_HEAD;
}
