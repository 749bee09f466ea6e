/*
 * One HTTP/1 message at a time, as llhttp reads it. None of its framing is passed on: whoever takes
 * the head and the body writes them anew, so that the next parser cannot see another message in
 * them.
 */
#pragma once

#include "helpers/broker/buffer.h"

#include <llhttp.h>

struct message {
	llhttp_t parser;
	enum { MESSAGE_HEAD, MESSAGE_BODY, MESSAGE_WHOLE, MESSAGE_FAULTY } stage;
	bool has_begun;
	bool has_no_body;     /* whatever its head says; for on_head to set */
	struct buffer line;   /* a request's target, or the words behind a response's status */
	struct buffer fields; /* each name and each value, ended by a NUL */
	const char *fault;
	/* Returns false to read no further. */
	bool (*on_head)(void *context);
	void (*on_body)(void *context, struct slice bytes);
	void *context;
};

struct field {
	const char *name;
	struct slice value;
};

/* Readies it for the next message, and keeps the handlers. */
void message_begin(struct message *message, llhttp_type_t type);
/* Takes from `input` up to the message's end. */
void message_feed(struct message *message, struct buffer *input);
/* No more will come, which is how some responses end. */
void message_end(struct message *message);
void message_free(struct message *message);

/* Steps a field that starts zeroed through the head. */
bool message_next_field(const struct message *message, struct field *field);
/* How many have that name. `value` gets the last. */
size_t message_find(const struct message *message, const char *name, struct slice *value);
/* Whether the name is one of these, as a server may read it: in any case, and with "_" for "-". */
bool field_is_among(const struct field *field, const char *const *names);
/* Whether it has no Transfer-Encoding, or only "chunked". */
bool message_is_plainly_framed(const struct message *message);
