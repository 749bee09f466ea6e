/*
 * One name, all the way. Many names share one address, so a stream to an allowed name could ask for
 * another. The inspector reads what the client sends, and holds a TLS hello or the head of each
 * HTTP request back until it has seen the allowed name in it.
 *
 * It never waits for the client to begin, and never holds what may be another protocol: a first
 * line passes as it comes, until its shape shows that it is a request.
 */
#pragma once

#include "helpers/proxy/decision.h"
#include "helpers/proxy/flow.h"
#include "helpers/proxy/http.h"

enum protocol { PROTOCOL_UNKNOWN, PROTOCOL_HTTP, PROTOCOL_TLS };

enum inspection {
	INSPECT_START,
	INSPECT_FIRST_LINE,
	INSPECT_HELLO,
	INSPECT_HEAD,
	INSPECT_BODY,
	INSPECT_OVER, /* the rest is not ours to read */
	INSPECT_REFUSED,
};

/* What is known of a first line, from its first byte that is not blank. */
struct request_line {
	unsigned word;	 /* 0 for the method, 1 for the target, and so on */
	uint64_t length; /* of that word so far */
	uint64_t last;	 /* its last eight bytes, in lower case */
	bool gets;	 /* the method is GET, which needs no version behind its target */
	bool has_path;	 /* the target is a path, "*" or a URL */
};

/* Set the first three, and leave the rest zero. */
struct inspector {
	const struct egress_rules *rules;
	const struct host *host;
	uint16_t port;
	enum inspection state;
	enum protocol protocol; /* of what is being held */
	struct writer held;
	size_t passed; /* how much of that has gone on already */
	struct request_line line;
	struct http_body body;
	bool has_passed_a_request;
	bool only_http; /* no request so far has asked for another protocol */
	struct decision refusal;
	char detail[HOST_NAME_MOST + 64];
};

/* Puts what may pass in line in `out`. Returns false, with `refusal` set, if the stream must end.
 */
bool inspector_take(struct inspector *inspector, struct slice bytes, struct flow *out);
/* Whether it has part of a hello or a head, and waits for the rest. */
bool inspector_is_waiting(const struct inspector *inspector);
/* Judges a request that was read elsewhere. Returns false likewise. */
bool inspector_judge(struct inspector *inspector, const struct http_request *request);
void inspector_release(struct inspector *inspector);
