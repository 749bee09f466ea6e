/* Where the body of an HTTP/1 request ends, found without keeping any of it. */
#pragma once

#include "helpers/proxy/reader.h"

/* A zeroed one has ended. */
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

/* How many of these next bytes belong to the body. */
size_t http_body_measure(struct http_body *body, struct slice bytes);
