/* HTTP/1, in pure functions. Whatever is ambiguous is refused. */
#pragma once

#include "base/text.h"
#include "helpers/proxy/reader.h"

#define HTTP_TOKEN TEXT_ALPHANUMERIC "!#$%&'*+-.^_`|~"

enum { HTTP_HEAD_MOST = 64 << 10 };

/* Finds where a request's body ends, without keeping any of it. A zeroed one has ended. */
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
	enum { HTTP_TUNNEL, HTTP_WHOLE_URL, HTTP_PATH_ONLY } form;
	struct slice method;
	struct slice authority; /* from the request line; empty if that has only a path */
	struct slice host;	/* the same without its port: as sent, and not yet checked */
	uint16_t port;
	struct slice path;
	struct slice version;
	struct slice headers;
	struct slice host_header;
	size_t host_headers;
	bool upgrades; /* what follows it may be another protocol */
	struct http_body body;
};

/* The size of the head at the start of `bytes`, with its empty line; 0 if it is not all there. */
size_t http_head_size(struct slice bytes);
/* Returns NULL, or what is wrong. `host` is set as far as it could be told even then. */
const char *http_parse_request(struct slice head, struct http_request *request);
/* How many of these next bytes belong to the body. */
size_t http_body_measure(struct http_body *body, struct slice bytes);
/* The status of a response, or 0 if it is none. */
int http_status(struct slice head);

/* These write a head anew, into memory that lasts until the next call. */

/* With our Host and no keep-alive: for the origin, or given an `authorization` for a proxy. */
struct slice http_forward_request(const struct http_request *request, const char *authorization);
/* Its answer, for the client. Without `body` it says that there is none. */
struct slice http_forward_response(struct slice head, bool body);
/* A request within a stream, as it came but for line ends, a missing Host and an offer of h2c. */
struct slice http_pass_request(struct slice head, const struct http_request *request,
			       const char *host);
