#include "tests/unit/unit.h"

#include "helpers/proxy/inspector.h"
#include "helpers/proxy/names.h"

#define BYTES(literal) ((struct slice){ literal, sizeof(literal) - 1 })
#define NAME(letter) "\0\0\6" letter ".test"
#define SERVER_NAME(letter) "\0\0\0\x0b\0\x09" NAME(letter)
#define HELLO(extensions) hello_with(BYTES(""), BYTES(extensions))

struct outcome {
	enum reason reason;
	struct slice passed;
};

static struct outcome inspect_in_pieces(struct slice stream, uint16_t port, size_t piece)
{
	static const struct host host = { "a.test" };
	struct inspector inspector = { &(struct egress_rules){ .report = false }, &host, port };
	struct flow out = { 0 };
	struct slice taken;

	while (stream.size &&
	       read_bytes(&stream, piece < stream.size ? piece : stream.size, &taken) &&
	       inspector_take(&inspector, taken, &out))
		;

	struct outcome outcome = { inspector.refusal.reason,
				   { pool_slice(out.backlog ? out.backlog : "", out.backlog_size),
				     out.backlog_size } };

	inspector_release(&inspector);
	flow_release(&out);
	return outcome;
}

/* The verdict, which must be the same for the stream in one piece and in small ones. */
static enum reason verdict(struct slice stream, uint16_t port)
{
	struct outcome whole = inspect_in_pieces(stream, port, stream.size);
	struct outcome cut = inspect_in_pieces(stream, port, 1 + stream.size / 500);

	assert_int_equal(whole.reason, cut.reason);
	return whole.reason;
}

static struct slice hello_with(struct slice before, struct slice extensions)
{
	struct writer out = { pool_zeroed(999), 999 };
	uint32_t size = 43 + (uint32_t)extensions.size;

	write_slice(&out, before);
	write_slice(&out, BYTES("\x16\3\1"));
	write_number(&out, 2, 4 + size);
	write_number(&out, 4, 1U << 24 | size);
	write_slice(&out, BYTES("\3\3random-random-random-random-rand\0\0\2\x13\1\1\0"));
	write_number(&out, 2, (uint32_t)extensions.size);
	write_slice(&out, extensions);
	return written(&out);
}

TEST(a_hello_passes_only_with_exactly_the_allowed_name)
{
	assert_int_equal(verdict(HELLO("\xff\1\0\1\0" SERVER_NAME("a")), 443), REASON_ALLOW_RULE);
	assert_int_equal(verdict(HELLO(SERVER_NAME("b")), 443), REASON_NAME_MISMATCH);
	assert_int_equal(verdict(HELLO(""), 8443), REASON_NAME_MISMATCH);
	assert_int_equal(verdict(HELLO(SERVER_NAME("a") SERVER_NAME("b")), 443),
			 REASON_BAD_REQUEST);
	assert_int_equal(verdict(HELLO("\0\0\0\x14\0\x12" NAME("a") NAME("b")), 443),
			 REASON_BAD_REQUEST);
}

TEST(a_hello_cannot_hide_behind_a_record_that_servers_skip)
{
	const struct slice skipped[] = { BYTES("\x15\3\1\0\2\1\x5a"), BYTES("\x14\3\1\0\1\1"),
					 BYTES("\x16\3\1\0\0"), BYTES("\x15\0\0\0\2\1\x5a") };
	struct slice odd = HELLO(SERVER_NAME("b"));

	for (size_t i = 0; i < 2 * COUNT(skipped); i++)
		assert_int_equal(verdict(hello_with(skipped[i / 2], BYTES(SERVER_NAME("b"))),
					 i % 2 ? 443 : 8443),
				 REASON_BAD_REQUEST);
	((char *)odd.bytes)[1] = 2;
	assert_int_equal(verdict(odd, 8443), REASON_NAME_MISMATCH);
	assert_int_equal(verdict(BYTES("\x80\x2e\1\3\3\0\x15"), 443), REASON_BAD_REQUEST);
}

TEST(what_a_server_could_take_for_a_request_must_be_a_sound_one)
{
	const char *const bad[] = {
		"GET  /  HTTP/1.1\r\nHost: b.test\r\n\r\n",
		"\x85GET /\x1cHTTP/1.1\r\nHost: b.test\r\n\r\n",
		"GET / HTTP/1.2\r\nHost: b.test\r\n\r\n",
		"GET http://b.test/\r\n",
		"GET /\r\nHost: b.test\r\n\r\n",
		"POST / RTSP/1.0\r\nHost: b.test\r\n\r\n",
		"PUT / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n",
		"GET / HTTP/1.1\r\nHost: a.test\r\n b.test\r\n\r\n",
		"GET / HTTP/1.1\r\nHost: a.test:80@b.test\r\n\r\n",
		"CONNECT b.test:443 HTTP/1.1\r\nHost: a.test\r\n\r\n",
		"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
		"GET / HTTP/1.1\r\nHost: a.test\r\n\r\njunk\r\nGET / HTTP/1.1\r\nHost: "
		"b.test\r\n\r\n",
		"GET / HTTP/1.1\r\nUpgrade: x\r\n\r\nGET / HTTP/1.1\r\nHost: b.test\r\n\r\n",
		pool_format("%070000d / HTTP/1.1\r\nHost: b.test\r\n\r\n", 0),
		pool_format("GET / HTTP/1.1\r\nA: %070000d", 0),
	};

	for (size_t i = 0; i < COUNT(bad); i++)
		if (verdict(slice_of(bad[i]), 80) == REASON_ALLOW_RULE)
			fail_msg("this passed: %.200s", bad[i]);
	assert_int_equal(verdict(BYTES("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"), 50051),
			 REASON_ALLOW_RULE);
}

TEST(on_other_ports_it_takes_a_get_or_a_version_to_make_a_request)
{
	const struct slice requests[] = { BYTES("GET /\r\nHost: b.test\r\n\r\n"),
					  BYTES("PUT /?\0 HTTP/1.1\r\nHost: b.test\r\n\r\n"),
					  BYTES("PUT /a b HTTP/1.1\r\nHost: b.test\r\n\r\n") };
	const struct slice others[] = { BYTES("<13>web: \"GET / HTTP/1.1\" 200\n"),
					BYTES("SET ua \"a http/2 client\"\r\n"),
					BYTES("OPTIONS * RTSP/1.0\r\nCSeq: 1\r\n\r\n"),
					BYTES("\x16\3\0\1\x85\xa6\xff\1"),
					BYTES("\x14\3\0\0\1\0\0\0") };

	for (size_t i = 0; i < COUNT(requests); i++)
		assert_int_equal(verdict(requests[i], 8080), REASON_BAD_REQUEST);
	for (size_t i = 0; i < COUNT(others); i++)
		assert_int_equal(inspect_in_pieces(others[i], 8080, 1).passed.size, others[i].size);
	assert_string_equal(
		inspect_in_pieces(BYTES("CONNECT /_goRPC_ HTTP/1.0\n\n\x1b\x7f"), 81, 99)
			.passed.bytes,
		"CONNECT /_goRPC_ HTTP/1.0\r\nHost: a.test:81\r\n\r\n\x1b\x7f");
}

TEST(a_request_passes_as_it_came_but_with_a_host_and_with_no_offer_of_h2c)
{
	for (size_t piece = 1; piece < 80; piece++)
		assert_string_equal(
			inspect_in_pieces(
				BYTES("PUT /x HTTP/1.1\nUpgrade: x, h2c\ncontent-length:2\n\nhi"
				      "GET / HTTP/1.1\r\nhost: A.test.\r\n\r\n"),
				81, piece)
				.passed.bytes,
			"PUT /x HTTP/1.1\r\ncontent-length:2\r\nHost: a.test:81\r\n\r\nhi"
			"GET / HTTP/1.1\r\nhost: A.test.\r\n\r\n");
}

TEST(a_name_keeps_its_synthetic_address_until_the_table_is_full)
{
	static struct names names;
	struct address last = { 0 };

	for (int i = 0; i < NAMES_MOST; i++)
		last = names_address(&names, pool_format("%d.test", i));

	struct address first = names_address(&names, "0.test");

	assert_string_equal(address_format(&first).text, "198.18.0.2");
	assert_string_equal(address_format(&last).text, "198.19.0.1");
	assert_string_equal(names_find(&names, &last), "65535.test");
	assert_null(names_find(&names, &(struct address){ AF_INET, { 198, 18, 0, 1 } }));
	assert_null(names_find(&names, &(struct address){ AF_INET, { 198, 19, 0, 2 } }));
	assert_int_equal(names_address(&names, "more.test").family, 0);
}
