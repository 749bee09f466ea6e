/* Writes a response anew, substituted. As that can change its length, a body goes on in chunks. */
#include "helpers/broker/exchange.h"

#include "base/text.h"

enum { SWITCHING_PROTOCOLS = 101, FIRST_FINAL_STATUS = 200, NO_CONTENT = 204, NOT_MODIFIED = 304 };

static const char *const dropped[] = {
	"connection", "keep-alive",    "transfer-encoding", "trailer", "upgrade",
	"alt-svc",    "accept-ranges", "x-cordon-reason",   NULL,
};

static bool has_body(const struct exchange *exchange)
{
	const llhttp_t *parser = &exchange->response.parser;

	return parser->status_code >= FIRST_FINAL_STATUS && parser->status_code != NO_CONTENT &&
	       parser->status_code != NOT_MODIFIED && !text_equal(exchange->event.method, "HEAD") &&
	       !((parser->flags & F_CONTENT_LENGTH) && parser->content_length == 0);
}

static const char *find_fault(const struct message *response)
{
	struct slice coding;
	size_t codings = message_find(response, "content-encoding", &coding);

	if (response->parser.status_code == SWITCHING_PROTOCOLS)
		return "it switches protocols";
	if (response->has_no_body)
		return NULL;
	if (!message_is_plainly_framed(response))
		return "its framing is ambiguous";
	if (codings > 1 || (coding.size && !slice_is(coding, "identity")))
		return "it is compressed, though asked not to be, so it cannot be searched for the "
		       "secret";
	return NULL;
}

static bool keeps_alive(const struct message *response)
{
	llhttp_t parser = response->parser;

	/* llhttp learns of that only once the head's handler has returned. */
	if (response->has_no_body)
		parser.flags |= F_SKIPBODY;
	return llhttp_should_keep_alive(&parser);
}

static void write_head(struct exchange *exchange)
{
	const struct message *response = &exchange->response;
	autobuffer struct buffer head = { 0 };

	buffer_format(&head, "HTTP/1.1 %03u %s\r\n", response->parser.status_code,
		      buffered(&response->line).bytes);
	for (struct field field = { 0 }; message_next_field(response, &field);)
		if (!field_is_among(&field, dropped) &&
		    (response->has_no_body ||
		     !field_is_among(&field, (const char *[]){ "content-length", NULL })))
			buffer_format(&head, "%s: %.*s\r\n", field.name, (int)field.value.size,
				      field.value.bytes);
	substitutions_apply(exchange->substitutions, &head, exchange->to_client, true);
	buffer_format(exchange->to_client, "%s%s\r\n",
		      exchange->is_chunked ? "Transfer-Encoding: chunked\r\n" : "",
		      exchange->is_answered && exchange->is_last ? "Connection: close\r\n" : "");
}

bool response_take_head(void *context)
{
	struct exchange *exchange = context;
	struct message *response = &exchange->response;
	bool is_modern = exchange->request.parser.http_minor > 0;

	response->has_no_body = !has_body(exchange);
	response->fault = find_fault(response);
	if (response->fault)
		return false;
	exchange->is_answered = response->parser.status_code >= FIRST_FINAL_STATUS;
	exchange->is_chunked = is_modern && !response->has_no_body;
	/* A server that answers early may never read the rest of the request. */
	if (exchange->is_answered)
		exchange->is_last |=
			exchange->request.stage != MESSAGE_WHOLE || !keeps_alive(response);
	if (exchange->is_answered || is_modern)
		write_head(exchange);
	return true;
}

static void pass_on(struct exchange *exchange, bool last)
{
	autobuffer struct buffer substituted = { 0 };

	substitutions_apply(exchange->substitutions, &exchange->unsearched, &substituted, last);
	(exchange->is_chunked ? buffer_add_chunk : buffer_add)(exchange->to_client,
							       buffered(&substituted));
}

void response_take_body(void *context, struct slice bytes)
{
	struct exchange *exchange = context;

	buffer_add(&exchange->unsearched, bytes);
	pass_on(exchange, false);
}

void response_finish(struct exchange *exchange)
{
	pass_on(exchange, true);
	if (exchange->is_chunked)
		buffer_add(exchange->to_client, slice_of("0\r\n\r\n"));
}
