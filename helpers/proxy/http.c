#include "helpers/proxy/http.h"

#include "base/host.h"

struct header {
	struct slice name;
	struct slice value;
};

/* These are about one hop, or are written anew. */
#define UNFORWARDED \
	"Host", "Connection", "Keep-Alive", "Upgrade", "Proxy-Connection", "Proxy-Authorization"

/* A head can grow by half when each bare LF in it becomes CRLF, and by what is added to it. */
static char rewritten[3 * HTTP_HEAD_MOST];

size_t http_head_size(struct slice bytes)
{
	struct slice rest = bytes;
	struct slice line;

	while (read_line(&rest, &line))
		if (line.size == 0)
			return bytes.size - rest.size;
	return 0;
}

static bool has_control(struct slice text)
{
	for (size_t i = 0; i < text.size; i++)
		if ((unsigned char)text.bytes[i] < ' ' && text.bytes[i] != '\t')
			return true;
	return false;
}

/* Returns 1 for a header, 0 at the empty line, -1 for anything else. */
static int read_header(struct slice *headers, struct header *header)
{
	struct slice line;

	if (!read_line(headers, &line) || has_control(line))
		return -1;
	if (line.size == 0)
		return 0;
	if (!read_until(&line, ':', &header->name) || !slice_made_of(header->name, HTTP_TOKEN))
		return -1;
	header->value = slice_trimmed(line);
	return 1;
}

static const char *take_framing(const struct header *header, bool *framed, struct http_body *body)
{
	bool counted = slice_is(header->name, "Content-Length");

	if (!counted && !slice_is(header->name, "Transfer-Encoding"))
		return NULL;
	if (*framed)
		return "the length of the body is given twice";
	*framed = true;
	if (!counted) {
		body->state = BODY_CHUNK_START;
		return slice_is(header->value, "chunked") ? NULL
							  : "the only transfer coding is chunked";
	}
	if (!slice_made_of(header->value, TEXT_DIGITS) || header->value.size > 18)
		return "Content-Length is not a number";
	for (size_t i = 0; i < header->value.size; i++)
		body->left = body->left * 10 + (uint64_t)(header->value.bytes[i] - '0');
	body->state = body->left ? BODY_COUNTED : BODY_ENDED;
	return NULL;
}

/* In HTTP/2 the host is compressed, where it cannot be checked. The offer is free to ignore. */
static bool offers_h2c(const struct header *header)
{
	struct slice offers = header->value;

	while (slice_is(header->name, "Upgrade") && offers.size) {
		if (slice_is(slice_trimmed(read_before(&offers, ",")), "h2c"))
			return true;
		read_word(&offers, ",");
	}
	return false;
}

static const char *parse_headers(struct http_request *request)
{
	struct slice rest = request->headers;
	struct header header;
	bool framed = false;
	int found;

	while ((found = read_header(&rest, &header)) > 0) {
		const char *fault = take_framing(&header, &framed, &request->body);

		if (fault)
			return fault;
		if (slice_is(header.name, "Host")) {
			request->host_header = header.value;
			request->host_headers++;
		}
		request->upgrades |= slice_is(header.name, "Upgrade") && !offers_h2c(&header);
	}
	if (request->body.state == BODY_CHUNK_START && slice_is(request->version, "HTTP/1.0"))
		return "HTTP/1.0 has no chunks";
	return found < 0 ? "a header is malformed" : NULL;
}

static const char *parse_target(struct slice target, struct http_request *request)
{
	size_t host_size;

	/* CONNECT to a path, as Go's RPC sends it, asks the server itself for another protocol. */
	request->upgrades = slice_is(request->method, "CONNECT");

	bool tunnel = request->upgrades && !(target.size && target.bytes[0] == '/');
	request->path = target;
	request->form = tunnel				? HTTP_TUNNEL
			: read_word(&target, "http://") ? HTTP_WHOLE_URL
							: HTTP_PATH_ONLY;
	if (request->form == HTTP_PATH_ONLY)
		return !has_control(target) && (read_word(&target, "/") || slice_is(target, "*"))
			       ? NULL
			       : "its target is neither a path nor a whole http:// URL";
	request->authority = read_before(&target, tunnel ? "" : "/?#");
	request->path = target;
	request->host = request->authority;
	if (!request->authority.size ||
	    !host_split_port(request->authority.bytes, request->authority.size, &host_size,
			     &request->port))
		return "the host or the port is malformed";
	request->host.size = host_size;
	if (tunnel && !request->port)
		return "CONNECT needs HOST:PORT";
	if (!request->port)
		request->port = 80;
	return has_control(target) ? "the path is malformed" : NULL;
}

const char *http_parse_request(struct slice head, struct http_request *request)
{
	struct slice line;

	*request = (struct http_request){ .host = slice_of("") };
	if (!read_line(&head, &line) || !read_until(&line, ' ', &request->method) ||
	    !slice_made_of(request->method, HTTP_TOKEN))
		return "this is not an HTTP request";
	request->headers = head;

	const char *fault = parse_target(read_before(&line, " "), request);

	if (fault)
		return fault;
	read_word(&line, " ");
	request->version = line;
	if (!slice_is(line, "HTTP/1.1") && !slice_is(line, "HTTP/1.0"))
		return "the request line does not end in HTTP/1.1 or HTTP/1.0";
	return parse_headers(request);
}

int http_status(struct slice head)
{
	struct slice line;
	struct slice skipped;
	struct slice digits;

	if (!read_line(&head, &line) || !read_word(&line, "HTTP/1.") ||
	    !read_until(&line, ' ', &skipped) || !read_bytes(&line, 3, &digits) ||
	    !slice_made_of(digits, TEXT_DIGITS))
		return 0;
	return (digits.bytes[0] - '0') * 100 + (digits.bytes[1] - '0') * 10 + digits.bytes[2] - '0';
}

static void write_line(struct writer *out, struct slice line)
{
	write_slice(out, line);
	write_text(out, "\r\n");
}

/* `dropped` ends with NULL. */
static void copy_lines(struct slice lines, const char *const *dropped, struct writer *out)
{
	struct slice line;

	while (read_line(&lines, &line) && line.size) {
		struct slice value = line;
		struct header header = { read_before(&value, ":") };
		const char *const *name = dropped;

		read_word(&value, ":");
		header.value = slice_trimmed(value);
		while (*name && !slice_is(header.name, *name))
			name++;
		if (!*name && !offers_h2c(&header))
			write_line(out, line);
	}
}

/* Nothing, should it not have fitted: the start of a head is of no use to anybody. */
static struct slice end_head(struct writer *out, const char *last_lines)
{
	write_line(out, slice_of(last_lines));
	return out->overflowed ? slice_of("") : written(out);
}

struct slice http_forward_request(const struct http_request *request, const char *authorization)
{
	struct writer out = { rewritten, sizeof rewritten };
	struct slice path = request->path;

	write_slice(&out, request->method);
	write_text(&out, authorization ? " http://" : " ");
	if (authorization)
		write_slice(&out, request->authority);
	read_word(&path, "/");
	write_text(&out, "/");
	write_slice(&out, path);
	write_text(&out, " ");
	write_line(&out, request->version);
	write_text(&out, "Host: ");
	write_line(&out, request->authority);
	write_text(&out, authorization ? authorization : "");
	copy_lines(request->headers, (const char *[]){ UNFORWARDED, NULL }, &out);
	return end_head(&out, "Connection: close\r\n");
}

struct slice http_forward_response(struct slice head, bool body)
{
	struct writer out = { rewritten, sizeof rewritten };

	copy_lines(head,
		   (const char *[]){ UNFORWARDED, body ? NULL : "Content-Length",
				     "Transfer-Encoding", "Content-Encoding", NULL },
		   &out);
	return end_head(&out, body ? "Connection: close\r\n"
				   : "Content-Length: 0\r\nConnection: close\r\n");
}

struct slice http_pass_request(struct slice head, const struct http_request *request,
			       const char *host)
{
	struct writer out = { rewritten, sizeof rewritten };

	copy_lines(head, (const char *[]){ NULL }, &out);
	if (!request->host_headers) {
		write_text(&out, "Host: ");
		write_line(&out, slice_of(host));
	}
	return end_head(&out, "");
}

static void expect_line_end(struct http_body *body, const char *rest, unsigned next)
{
	body->expected = rest;
	body->after_line = next;
}

static void take_size_byte(struct http_body *body, char byte)
{
	const char *digit = byte > ' ' ? strchr(TEXT_HEX, byte | 0x20) : NULL;
	bool has_digits = body->state != BODY_CHUNK_START;

	if (body->state != BODY_CHUNK_EXTENSION && digit && body->left >> 56 == 0) {
		body->left = body->left * 16 + (uint64_t)(digit - TEXT_HEX);
		body->state = BODY_CHUNK_SIZE;
	} else if (has_digits && byte == '\r') {
		expect_line_end(body, "\n", body->left ? BODY_CHUNK_DATA : BODY_TRAILER_START);
	} else if (has_digits &&
		   (byte == ';' || (body->state == BODY_CHUNK_EXTENSION && byte != '\n'))) {
		body->state = BODY_CHUNK_EXTENSION;
	} else {
		body->state = BODY_MALFORMED;
	}
}

/* Only CRLF ends a line here: servers disagree about a bare LF, and smuggling lives on that. */
static void take_framing_byte(struct http_body *body, char byte)
{
	if (body->expected) {
		if (byte != *body->expected++) {
			body->state = BODY_MALFORMED;
		} else if (!*body->expected) {
			body->expected = NULL;
			body->state = body->after_line;
		}
	} else if (body->state != BODY_TRAILER_START && body->state != BODY_TRAILER) {
		take_size_byte(body, byte);
	} else if (byte == '\r') {
		expect_line_end(body, "\n",
				body->state == BODY_TRAILER ? BODY_TRAILER_START : BODY_ENDED);
	} else {
		body->state = byte == '\n' ? BODY_MALFORMED : BODY_TRAILER;
	}
}

size_t http_body_measure(struct http_body *body, struct slice bytes)
{
	struct slice rest = bytes;
	struct slice taken;

	while (rest.size && body->state != BODY_ENDED && body->state != BODY_MALFORMED) {
		if (body->expected ||
		    (body->state != BODY_COUNTED && body->state != BODY_CHUNK_DATA)) {
			take_framing_byte(body, rest.bytes[0]);
			read_bytes(&rest, body->state != BODY_MALFORMED, &taken);
			continue;
		}

		size_t count = body->left < rest.size ? body->left : rest.size;

		read_bytes(&rest, count, &taken);
		body->left -= count;
		if (!body->left && body->state == BODY_COUNTED)
			body->state = BODY_ENDED;
		else if (!body->left)
			expect_line_end(body, "\r\n", BODY_CHUNK_START);
	}
	return bytes.size - rest.size;
}
