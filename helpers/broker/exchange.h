/*
 * One request and its response, from the bytes that arrive to the bytes that leave. It knows of no
 * socket and no TLS, so that tests and the fuzzer can drive it.
 */
#pragma once

#include "helpers/broker/message.h"
#include "helpers/broker/protocol.h"
#include "helpers/broker/substitution.h"

struct exchange {
	/* Set these, and leave the rest zero. */
	const struct order *order;
	const struct site *site;
	struct buffer *to_server;
	struct buffer *to_client;
	bool over_tls;

	struct message request;
	struct message response;
	struct broker_event event;
	bool is_permitted;
	bool is_refused;      /* then nothing in `to_server` may be sent */
	bool is_answered;     /* the client has the head of a final response */
	bool is_last;	      /* of its connection */
	bool sends_chunks;    /* the request */
	bool is_chunked;      /* the response, as the client gets it */
	uint32_t end_of_body; /* the last four bytes of the request's, in lower case */
	struct substitution *substitutions; /* its own, and then the order's */
	const struct substitution *shared_substitutions;
	struct buffer unsearched; /* the end of the body so far, which may start a value */
};

/* Readies it for the connection's next request. */
void exchange_begin(struct exchange *exchange);
void exchange_free(struct exchange *exchange);
/* Each takes from `input` up to the end of its message. */
void exchange_hear_client(struct exchange *exchange, struct buffer *input);
void exchange_hear_server(struct exchange *exchange, struct buffer *input, bool has_ended);
/* Sets the event, and tells the client, unless it is in the middle of a response. */
PRINTF_LIKE(3)
void exchange_refuse(struct exchange *exchange, enum broker_outcome outcome, const char *format,
		     ...);

/* As a Host header has it. */
struct host_text site_authority(const struct site *site);
/* The port that goes without saying. */
uint16_t site_usual_port(const struct site *site);

/* The handlers of its two messages, in request.c and response.c. */
bool request_take_head(void *context);
void request_take_body(void *context, struct slice bytes);
bool response_take_head(void *context);
void response_take_body(void *context, struct slice bytes);
void response_finish(struct exchange *exchange);
