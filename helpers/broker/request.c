/* Judges a request by its head, and writes it anew with the values in their placeholders' place. */
#include "helpers/broker/exchange.h"

#include "base/text.h"

#include <ctype.h>

/* Or a task could push the value across the place at which a server cuts an echo short. */
enum { SCHEME_MOST = 20, BASIC_REST_MOST = 80 };

/* clang-format off */
static const char *const dropped[] = {
	/* Written anew, or about this connection only. */
	"host", "content-length", "transfer-encoding", "connection", "keep-alive", "proxy-connection",
	"proxy-authorization", "te", "trailer",
	/* An echo that is compressed or cut in two could not be recognised. */
	"accept-encoding", "range", "request-range", "if-range",
	/* A server may believe these over the name that was checked. */
	"forwarded", "x-forwarded-host", "x-forwarded-proto", "x-forwarded-prefix", "x-host",
	NULL,
};

/* With these, a server does something else than the request's first line says. */
static const char *const overriding[] = {
	"x-http-method-override", "x-http-method", "x-method-override", "x-original-url",
	"x-rewrite-url", NULL,
};
/* clang-format on */

static bool names_site(struct slice authority, const struct rule *site)
{
	struct host host;
	size_t length;
	uint16_t port;

	return host_split_port(authority.bytes, authority.size, &length, &port) &&
	       host_parse(authority.bytes, length, &host) &&
	       text_equal(host.name, site->host.name) && (port ? port : HTTPS_PORT) == site->port;
}

static bool has_body(const struct message *request)
{
	return (request->parser.flags & F_CHUNKED) || request->parser.content_length > 0;
}

static const char *find_fault(const struct message *request, const char *method)
{
	struct slice value;

	if (!message_is_plainly_framed(request) ||
	    message_find(request, "content-length", &value) !=
		    !!(request->parser.flags & F_CONTENT_LENGTH))
		return "its framing is ambiguous";
	/* A server that ignores it would take it for the start of the next request. */
	if (has_body(request) && (text_equal(method, "GET") || text_equal(method, "HEAD")))
		return "it has a body, which its method gives no meaning; use POST";
	if (message_find(request, "upgrade", &value))
		return "the broker carries no WebSocket or other upgrade";
	if (message_find(request, "host", &value) != 1)
		return "it needs one Host header";
	for (struct field field = { 0 }; message_next_field(request, &field);) {
		if (!slice_made_of(slice_of(field.name), TEXT_ALPHANUMERIC "!#$%&'*+-.^_`|~"))
			return "a header's name is malformed";
		if (field_is_among(&field, overriding))
			return "a header overrides its method or its path";
	}
	return NULL;
}

static bool replace_once(struct buffer *to, struct slice text, size_t rest_most,
			 const struct credential *credential)
{
	const char *found = memmem(text.bytes, text.size, credential->placeholder,
				   strlen(credential->placeholder));
	struct slice before;

	if (!found || text.size - strlen(credential->placeholder) > rest_most)
		return false;
	read_bytes(&text, (size_t)(found - text.bytes), &before);
	buffer_add(to, before);
	buffer_add(to, slice_of(credential->value));
	read_bytes(&text, strlen(credential->placeholder), &before);
	buffer_add(to, text);
	return true;
}

/* Writes a header's value if it has the placeholder, as it is or within Basic's base64. */
static bool substitute(struct exchange *exchange, const struct field *field,
		       const struct credential *credential, struct buffer *head)
{
	autobuffer struct buffer given = { 0 };
	autobuffer struct buffer real = { 0 };
	autobuffer struct buffer encoded = { 0 };
	bool is_usual =
		field_is_among(field, (const char *[]){ "authorization", "x-api-key", NULL });
	struct slice value = field->value;

	if (replace_once(head, value, is_usual ? SCHEME_MOST : SIZE_MAX, credential))
		return true;
	if (!read_word(&value, "Basic ") || !buffer_add_decoded(&given, slice_trimmed(value)) ||
	    !replace_once(&real, buffered(&given), BASIC_REST_MOST, credential))
		return false;
	buffer_add_base64(&encoded, buffered(&real));
	buffer_format(head, "Basic %s", buffered(&encoded).bytes);
	substitutions_add(&exchange->substitutions, buffered(&encoded), slice_trimmed(value));
	return true;
}

static bool is_for_site(const struct credential *credential, const struct rule *site)
{
	return rules_find(credential->hosts, &site->host, site->port);
}

static uint32_t bit_of(const struct exchange *exchange, const struct credential *credential)
{
	return UINT32_C(1) << (credential - exchange->order->credentials.items);
}

/* Each value goes into one header at the most. */
static void write_field(struct exchange *exchange, const struct field *field, struct buffer *head)
{
	bool is_written = false;

	buffer_format(head, "%s: ", field->name);
	FOR_EACH (credential, exchange->order->credentials) {
		if (is_written || !credential->value ||
		    !is_for_site(credential, &exchange->site->rule) ||
		    !field_is_among(field, credential->headers.items) ||
		    (exchange->event.secrets & bit_of(exchange, credential)))
			continue;
		is_written = substitute(exchange, field, credential, head);
		exchange->event.secrets |= is_written ? bit_of(exchange, credential) : 0;
	}
	buffer_add(head, is_written ? slice_of("") : field->value);
	buffer_add(head, slice_of("\r\n"));
}

static void write_head(struct exchange *exchange, const struct target *target, struct buffer *head)
{
	const struct message *request = &exchange->request;
	const struct rule *site = &exchange->site->rule;

	buffer_format(head, "%s %s%s%s HTTP/1.1\r\nHost: %s\r\n", exchange->event.method,
		      target->path, target->query ? "?" : "", target->query ? target->query : "",
		      host_format(site->host.name, site->port == HTTPS_PORT ? 0 : site->port).text);
	for (struct field field = { 0 }; message_next_field(request, &field);)
		if (!field_is_among(&field, dropped))
			write_field(exchange, &field, head);
	if (exchange->sends_chunks)
		buffer_format(head, "Transfer-Encoding: chunked\r\n");
	else if (request->parser.flags & F_CONTENT_LENGTH)
		buffer_format(head, "Content-Length: %llu\r\n",
			      (unsigned long long)request->parser.content_length);
	buffer_format(head, "Accept-Encoding: identity\r\n\r\n");
}

static bool permits(const struct exchange *exchange, const struct credential *credential,
		    const struct target *target)
{
	bool is_used = exchange->event.secrets & bit_of(exchange, credential);

	FOR_EACH (permit, credential->permits)
		if (!(permit->anonymous && is_used) &&
		    permit_covers(permit, exchange->event.method, exchange->site->rule.host.name,
				  target))
			return true;
	return false;
}

/* Each secret that it uses must permit it, and if it uses none, some secret of its host must. */
static const struct credential *find_objector(const struct exchange *exchange,
					      const struct target *target)
{
	uint32_t used = exchange->event.secrets;
	const struct credential *objector = NULL;

	FOR_EACH (credential, exchange->order->credentials) {
		if (used ? !(used & bit_of(exchange, credential))
			 : !is_for_site(credential, &exchange->site->rule))
			continue;
		if (!permits(exchange, credential, target))
			objector = objector ? objector : credential;
		else if (!used)
			return NULL;
	}
	return objector;
}

static void judge(struct exchange *exchange, const struct target *target)
{
	const struct credential *objector = find_objector(exchange, target);
	struct slice authority;

	message_find(&exchange->request, "host", &authority);
	if (!names_site(authority, &exchange->site->rule))
		exchange_refuse(exchange, OUTCOME_OTHER_HOST, "its Host header names another host");
	else if (objector)
		exchange_refuse(exchange, OUTCOME_NOT_PERMITTED,
				"no permit of [secret %s] covers it", objector->name);
	else if (!exchange->over_tls)
		exchange_refuse(exchange, OUTCOME_PLAIN_HTTP, "this port is for HTTPS");
	else
		exchange->event.outcome =
			exchange->event.secrets ? OUTCOME_USED : OUTCOME_ANONYMOUS;
}

bool request_take_head(void *context)
{
	struct exchange *exchange = context;
	const struct message *request = &exchange->request;
	struct broker_event *event = &exchange->event;
	autobuffer struct buffer head = { 0 };
	static struct target target;
	const char *fault = target_normalise(buffered(&request->line).bytes, &target);

	text_copy(event->method, sizeof event->method, llhttp_method_name(request->parser.method));
	text_copy(event->path, sizeof event->path, fault ? "" : target.path);
	fault = fault ? fault : find_fault(request, event->method);
	if (fault) {
		exchange_refuse(exchange, OUTCOME_BAD_REQUEST, "%s", fault);
		return false;
	}
	/* Only now, as a connection can be older than the values. */
	exchange->shared_substitutions = exchange->substitutions = exchange->order->substitutions;
	exchange->sends_chunks = request->parser.flags & F_CHUNKED;
	write_head(exchange, &target, &head);
	judge(exchange, &target);
	exchange->is_permitted = !exchange->is_refused;
	exchange->is_last |=
		!llhttp_should_keep_alive(&request->parser) || request->parser.http_minor == 0;
	if (exchange->is_permitted)
		buffer_add(exchange->to_server, buffered(&head));
	return exchange->is_permitted;
}

/*
 * A server that leaves a body unread takes it for the next request, which the headers of the real
 * one would complete, value and all. So a body that could hold a request's line ends the
 * connection.
 */
static void watch_for_a_request(struct exchange *exchange, struct slice bytes)
{
	enum {
		GET = 'g' << 24 | 'e' << 16 | 't' << 8 | ' ',
		HTTP = 'h' << 24 | 't' << 16 | 't' << 8 | 'p'
	};
	uint32_t last = exchange->end_of_body;

	for (size_t i = 0; i < bytes.size; i++) {
		unsigned char byte = (unsigned char)bytes.bytes[i];

		exchange->is_last |= last == HTTP && byte == '/';
		last = last << 8 | (isspace(byte) ? ' ' : (uint32_t)tolower(byte));
		exchange->is_last |= last == GET;
	}
	exchange->end_of_body = last;
}

void request_take_body(void *context, struct slice bytes)
{
	struct exchange *exchange = context;

	if (!exchange->is_last)
		watch_for_a_request(exchange, bytes);
	(exchange->sends_chunks ? buffer_add_chunk : buffer_add)(exchange->to_server, bytes);
}
