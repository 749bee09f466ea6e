/*
 * As much HTTP/1 as a forward proxy needs, in pure functions. Whatever is ambiguous is refused.
 *
 * A connection carries one plain request: its head is written anew, its body is measured, and
 * nothing behind the body is passed on. So no second request can ride on the first one's verdict.
 */
#pragma once

#include "proxy/reader.h"

enum { HTTP_HEAD_MOST = 64 << 10 };

/* Where the body of a request ends. A zeroed one has ended. */
struct http_body {
	enum {
		BODY_ENDED,
		BODY_COUNTED,
		BODY_CHUNK_START,
		BODY_CHUNK_SIZE,
		BODY_CHUNK_EXTENSION,
		BODY_CHUNK_DATA,
		BODY_TRAILER_START,
		BODY_TRAILER,
		BODY_MALFORMED,
	} state,
		after_line;
	const char *expected; /* what is left of a line end */
	uint64_t left;
};

struct http_request {
	bool tunnel; /* CONNECT */
	struct slice method;
	struct slice host; /* as sent: not yet checked */
	uint16_t port;
	struct slice authority;
	struct slice path;
	struct slice version;
	struct slice headers;
	struct http_body body;
};

/* The size of the head at the start of `bytes`, with its empty line; 0 if it is not all there. */
size_t http_head_size(struct slice bytes);
/* Returns NULL, or what is wrong. `host` is set as far as it could be told even then. */
const char *http_parse_request(struct slice head, struct http_request *request);
/* The head for the origin server: only the path, our Host, and no keep-alive. */
void http_forward_request(const struct http_request *request, struct writer *out);
/* The head for the client. Returns the status, or 0 if this is no HTTP response. */
int http_forward_response(struct slice head, struct writer *out);
/* How many of these next bytes belong to the body. */
size_t http_body_measure(struct http_body *body, struct slice bytes);
