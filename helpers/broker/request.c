/* Judges a request by its head, and writes it anew with the values in their placeholders' place. */
#include "helpers/broker/exchange.h"

#include "base/text.h"

#include <ctype.h>

/* Or a task could push the value across the place at which a server cuts an echo short. */
enum { SCHEME_MOST = 20, BASIC_REST_MOST = 80 };

#define GOOGLES_HEADER "x-goog-api-key"

/* clang-format off */
static const char *const dropped[] = {
	/* Written anew, or about this connection only. */
	"host", "content-length", "transfer-encoding", "connection", "keep-alive", "proxy-connection",
	"proxy-authorization", "te", "trailer", "upgrade", "http2-settings",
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

static bool names_site(struct slice authority, const struct site *site)
{
	const struct host *own = &site->rule.host;
	struct host host;
	size_t length;
	uint16_t port;

	return host_split_port(authority.bytes, authority.size, &length, &port) &&
	       host_parse(authority.bytes, length, &host) &&
	       (text_equal(host.name, own->name) ||
		(host_is_loopback(&host) && host_is_loopback(own))) &&
	       (port ? port : site_usual_port(site)) == site->rule.port;
}

/* A client that knows of the proxy names a whole http:// URL, and may name another host next. */
static const char *path_of(struct exchange *exchange)
{
	struct slice line = buffered(&exchange->request.line);
	struct slice rest = line;

	if (!secret_host_is_plain(&exchange->site->rule) || !read_word(&rest, PLAIN_SCHEME) ||
	    !names_site(read_before(&rest, "/"), exchange->site))
		return line.bytes;
	exchange->is_last = true;
	return rest.size ? rest.bytes : "/";
}

/* Any other upgrade is only an offer, as that of HTTP/2 is, and is dropped. */
static bool wants_websocket(const struct message *request)
{
	struct slice value;

	return message_find(request, "upgrade", &value) && read_word(&value, "websocket");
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
	bool is_usual = field_is_among(
		field, (const char *[]){ "authorization", "x-api-key", GOOGLES_HEADER, NULL });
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

/* Or the user would see only a server that refuses a key which is right. */
static void note_placeholders(struct exchange *exchange, struct slice text, const char *header)
{
	struct broker_event *event = &exchange->event;

	FOR_EACH (credential, exchange->order->credentials) {
		if (event->detail[0] || (event->secrets & bit_of(exchange, credential)) ||
		    !memmem(text.bytes, text.size, credential->placeholder,
			    strlen(credential->placeholder)))
			continue;
		text_append(event->detail, sizeof event->detail,
			    "the placeholder of %s stayed in %.40s; ", credential->name,
			    header ?: "the URL");
		if (!is_for_site(credential, &exchange->site->rule))
			text_append(event->detail, sizeof event->detail, "it is not for this host");
		else if (!header)
			text_append(event->detail, sizeof event->detail, "send it in a header");
		else if (field_is_among(&(struct field){ header }, credential->headers.items))
			text_append(event->detail, sizeof event->detail,
				    "too much else is in there");
		else if (credential->is_passive)
			text_append(event->detail, sizeof event->detail,
				    "a --secret can name that header");
		else
			text_append(event->detail, sizeof event->detail, "add header = %.40s",
				    header);
	}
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

/* Google takes a key in the query too, where aider puts it. No value goes in a URL, so it moves. */
static bool is_googles_key(const struct exchange *exchange, struct slice parameter,
			   struct field *moved)
{
	struct field field = { GOOGLES_HEADER, parameter };

	if (!read_word(&field.value, "key="))
		return false;
	FOR_EACH (credential, exchange->order->credentials) {
		if (credential->is_passive && is_for_site(credential, &exchange->site->rule) &&
		    field_is_among(&field, credential->headers.items) &&
		    slice_is(field.value, credential->placeholder)) {
			*moved = field;
			return true;
		}
	}
	return false;
}

static void write_query(const struct exchange *exchange, const char *query, struct buffer *head,
			struct field *moved)
{
	struct slice rest = slice_of(query);
	const char *separator = "?";

	do {
		struct slice parameter = read_before(&rest, "&");

		if (is_googles_key(exchange, parameter, moved))
			continue;
		buffer_add(head, slice_of(separator));
		buffer_add(head, parameter);
		separator = "&";
	} while (read_word(&rest, "&"));
}

static void write_head(struct exchange *exchange, const struct target *target, struct buffer *head)
{
	const struct message *request = &exchange->request;
	struct field moved = { 0 };
	struct slice value;

	buffer_format(head, "%s %s", exchange->event.method, target->path);
	if (target->query)
		write_query(exchange, target->query, head, &moved);
	buffer_format(head, " HTTP/1.1\r\nHost: %s\r\n", site_authority(exchange->site).text);
	for (struct field field = { 0 }; message_next_field(request, &field);)
		if (!field_is_among(&field, dropped))
			write_field(exchange, &field, head);
	if (moved.name && !message_find(request, moved.name, &value))
		write_field(exchange, &moved, head);
	for (struct field field = { 0 }; message_next_field(request, &field);)
		note_placeholders(exchange, field.value, field.name);
	note_placeholders(exchange, buffered(&request->line), NULL);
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
	if (!names_site(authority, exchange->site))
		exchange_refuse(exchange, OUTCOME_OTHER_HOST, "its Host header names another host");
	else if (wants_websocket(&exchange->request))
		exchange_refuse(exchange, OUTCOME_WEBSOCKET, "the broker carries no WebSocket");
	else if (objector)
		exchange_refuse(exchange, OUTCOME_NOT_PERMITTED,
				"no permit of [secret %s] covers it", objector->name);
	else if (!exchange->over_tls && !secret_host_is_plain(&exchange->site->rule))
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
	const char *fault = target_normalise(path_of(exchange), &target);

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
