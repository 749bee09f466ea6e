#include "helpers/broker/exchange.h"

#include "base/inner.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

enum { HTTP_PORT = 80, HTTPS_PORT = 443 };

uint16_t site_usual_port(const struct site *site)
{
	return secret_host_is_plain(&site->rule) ? HTTP_PORT : HTTPS_PORT;
}

struct host_text site_authority(const struct site *site)
{
	return host_format(site->rule.host.name,
			   site->rule.port == site_usual_port(site) ? 0 : site->rule.port);
}

void exchange_free(struct exchange *exchange)
{
	message_free(&exchange->request);
	message_free(&exchange->response);
	substitutions_drop(&exchange->substitutions, exchange->shared_substitutions);
	buffer_free(&exchange->unsearched);
}

void exchange_begin(struct exchange *exchange)
{
	exchange_free(exchange);
	*exchange = (struct exchange){
		exchange->order,
		exchange->site,
		exchange->to_server,
		exchange->to_client,
		exchange->over_tls,
		.request = { .on_head = request_take_head,
			     .on_body = request_take_body,
			     .context = exchange },
		.response = { .on_head = response_take_head,
			      .on_body = response_take_body,
			      .context = exchange },
		.event.site = (uint32_t)(exchange->site - exchange->order->sites.items),
	};
	message_begin(&exchange->request, HTTP_REQUEST);
	message_begin(&exchange->response, HTTP_RESPONSE);
}

void exchange_refuse(struct exchange *exchange, enum broker_outcome outcome, const char *format,
		     ...)
{
	struct broker_event *event = &exchange->event;
	autobuffer struct buffer body = { 0 };
	va_list arguments;

	if (exchange->is_refused)
		return;
	exchange->is_refused = exchange->is_last = true;
	buffer_free(exchange->to_server);
	event->outcome = outcome;
	va_start(arguments, format);
	vsnprintf(event->detail, sizeof event->detail, format, arguments);
	va_end(arguments);
	if (exchange->is_answered)
		return;
	buffer_format(&body, "cordon: refused %s %s%s (%s)\n",
		      event->method[0] ? event->method : "a request to",
		      site_authority(exchange->site).text, event->path, event->detail);
	buffer_format(exchange->to_client,
		      "HTTP/1.1 %s\r\n" REFUSAL_HEADER "%s\r\nContent-Type: text/plain\r\n"
		      "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
		      broker_outcomes[outcome].status, broker_outcomes[outcome].reason,
		      buffer_size(&body),
		      text_equal(event->method, "HEAD") ? "" : buffered(&body).bytes);
}

void exchange_hear_client(struct exchange *exchange, struct buffer *input)
{
	struct message *request = &exchange->request;

	if (exchange->is_refused || request->stage == MESSAGE_WHOLE)
		return;
	message_feed(request, input);
	if (request->stage == MESSAGE_FAULTY)
		exchange_refuse(exchange, OUTCOME_BAD_REQUEST, "%s", request->fault);
	else if (request->stage == MESSAGE_WHOLE && exchange->sends_chunks)
		buffer_add(exchange->to_server, slice_of("0\r\n\r\n"));
}

void exchange_hear_server(struct exchange *exchange, struct buffer *input, bool has_ended)
{
	struct message *response = &exchange->response;

	if (exchange->is_refused || response->stage == MESSAGE_WHOLE)
		return;
	message_feed(response, input);
	/* Behind an interim response, such as 100 Continue, comes another. */
	while (response->stage == MESSAGE_WHOLE && !exchange->is_answered) {
		message_begin(response, HTTP_RESPONSE);
		response->has_begun = true;
		message_feed(response, input);
	}
	if (has_ended)
		message_end(response);
	if (response->stage == MESSAGE_WHOLE)
		response_finish(exchange);
	else if (response->stage == MESSAGE_FAULTY)
		exchange_refuse(exchange, OUTCOME_BAD_RESPONSE,
				"the server's response is faulty: %s", response->fault);
}
