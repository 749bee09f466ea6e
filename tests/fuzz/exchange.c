/* The input is a request, a NUL, and a response, in which "@" stands for the value. */
#include "tests/fuzz/fuzz.h"

#include "helpers/broker/exchange.h"
#include "helpers/proxy/http.h"

#define VALUE "r3al/VALUE+0fqZ7"

static struct order *make_order(void)
{
	static struct order order;
	struct credential credential = { "TOKEN", "PLACEHOLDER", VALUE,
					 .headers = text_words("Authorization") };
	struct permit permit;
	struct site site = { .rule = rule_of("a.test:443") };

	if (order.sites.count)
		return &order;
	assert(permit_parse("GET,POST /v1/*", &permit, IGNORED) == 0);
	APPEND(credential.hosts, site.rule);
	APPEND(credential.permits, permit);
	APPEND(order.sites, site);
	APPEND(order.credentials, credential);
	substitutions_add_forms(&order.substitutions, slice_of(VALUE), slice_of("PLACEHOLDER"));
	keep_pool();
	return &order;
}

/* To another parser, the proxy's, it is one permitted request that ends where its bytes do. */
static void check_request(struct slice sent)
{
	struct http_request request;
	struct slice head;

	assert(read_bytes(&sent, http_head_size(sent), &head) && head.size);
	assert(memmem(head.bytes, 10, " /v1/", 5));
	if (http_parse_request(head, &request))
		return;
	assert(request.host_headers == 1 && http_body_measure(&request.body, sent) == sent.size);
}

/* Not even across chunks. */
static void check_body(void *context, struct slice bytes)
{
	buffer_add(context, bytes);
	assert(!memmem(buffered(context).bytes, buffer_size(context), VALUE, strlen(VALUE)));
}

static bool take_any_head(void *context)
{
	return context;
}

static void check_response(struct buffer *shown)
{
	autobuffer struct buffer body = { 0 };
	struct message response = { .on_head = take_any_head,
				    .on_body = check_body,
				    .context = &body };

	assert(!memmem(buffered(shown).bytes, buffer_size(shown), VALUE, strlen(VALUE)));
	message_begin(&response, HTTP_RESPONSE);
	message_feed(&response, shown);
	message_free(&response);
}

static void fuzz(struct slice input)
{
	autobuffer struct buffer to_server = { 0 };
	autobuffer struct buffer to_client = { 0 };
	autobuffer struct buffer arriving = { 0 };
	struct exchange exchange = { make_order(), make_order()->sites.items, &to_server,
				     &to_client, true };
	struct slice piece;

	if (memmem(input.bytes, input.size, VALUE, strlen(VALUE)) ||
	    !read_until(&input, '\0', &piece))
		return;
	exchange_begin(&exchange);
	buffer_add(&arriving, piece);
	exchange_hear_client(&exchange, &arriving);
	assert(!exchange.is_refused || !buffer_size(&to_server));
	if (exchange.is_permitted && !exchange.is_refused &&
	    exchange.request.stage == MESSAGE_WHOLE)
		check_request(buffered(&to_server));
	buffer_free(&arriving);
	while (exchange.is_permitted && read_bytes(&input, 1, &piece)) {
		struct slice bytes = piece.bytes[0] == '@' ? slice_of(VALUE) : piece;

		while (read_bytes(&bytes, 1, &piece)) {
			buffer_add(&arriving, piece);
			exchange_hear_server(&exchange, &arriving, !input.size && !bytes.size);
		}
	}
	check_response(&to_client);
	exchange_free(&exchange);
}
