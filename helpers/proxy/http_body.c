#include "helpers/proxy/http_body.h"

#include "base/text.h"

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
