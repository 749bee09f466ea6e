#include "tests/unit/unit.h"

#include "helpers/proxy/http.h"

static const char *text_of(struct slice slice)
{
	return pool_slice(slice.bytes, slice.size);
}

static const char *forwarded(const char *head, const char *authorization)
{
	struct http_request request;

	assert_null(http_parse_request(slice_of(head), &request));
	return text_of(http_forward_request(&request, authorization));
}

TEST(a_head_ends_at_its_empty_line)
{
	assert_int_equal(http_head_size(slice_of("A\r\nB\r\n\r\nrest")), 8);
	assert_int_equal(http_head_size(slice_of("A\n\nrest")), 3);
	assert_int_equal(http_head_size(slice_of("A\r\nB\r\n\r")), 0);
}

TEST(connect_names_a_host_and_a_port)
{
	struct http_request request;

	assert_null(http_parse_request(slice_of("CONNECT [::1]:8443 HTTP/1.1\r\n\r\n"), &request));
	assert_int_equal(request.form, HTTP_TUNNEL);
	assert_true(slice_is(request.host, "[::1]"));
	assert_int_equal(request.port, 8443);
}

TEST(the_origin_sees_the_host_that_was_judged_and_no_proxy_header)
{
	assert_string_equal(
		forwarded("GET http://a.test:81?q HTTP/1.1\nhost: b.test\n"
			  "Proxy-Authorization: x\nConnection: keep-alive\nAccept: */*\n\n",
			  NULL),
		"GET /?q HTTP/1.1\r\nHost: a.test:81\r\nAccept: */*\r\nConnection: close\r\n\r\n");
}

TEST(an_upstream_proxy_gets_the_whole_url_and_our_password_alone)
{
	assert_string_equal(
		forwarded("GET http://a.test/x HTTP/1.1\nProxy-Authorization: theirs\n\n",
			  "Proxy-Authorization: ours\r\n"),
		"GET http://a.test/x HTTP/1.1\r\nHost: a.test\r\nProxy-Authorization: ours\r\n"
		"Connection: close\r\n\r\n");
}

TEST(ambiguous_requests_are_refused)
{
	static const char *const bad[] = {
		"\r\n",
		"GET a.test/ HTTP/1.1\r\n\r\n",
		"GET https://a.test/ HTTP/1.1\r\n\r\n",
		"GET http:/// HTTP/1.1\r\n\r\n",
		"GET http://a.test/ x HTTP/1.1\r\n\r\n",
		"GET http://a.test/\rx HTTP/1.1\r\n\r\n",
		"GET http://a.test/ HTTP/2\r\n\r\n",
		"CONNECT a.test HTTP/1.1\r\n\r\n",
		"CONNECT a.test:70000 HTTP/1.1\r\n\r\n",
		"GET http://a.test/ HTTP/1.1\r\nHost : b.test\r\n\r\n",
		"GET http://a.test/ HTTP/1.1\r\nA: 1\r\n Host: b.test\r\n\r\n",
		"GET http://a.test/ HTTP/1.1\r\nA: 1\rHost: b.test\r\n\r\n",
		"PUT http://a.test/ HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 1\r\n\r\n",
		"PUT http://a.test/ HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: "
		"chunked\r\n\r\n",
		"PUT http://a.test/ HTTP/1.1\r\nContent-Length: +1\r\n\r\n",
		"PUT http://a.test/ HTTP/1.1\r\nTransfer-Encoding: gzip, chunked\r\n\r\n",
	};
	struct http_request request;

	for (size_t i = 0; i < COUNT(bad); i++)
		if (!http_parse_request(slice_of(bad[i]), &request))
			fail_msg("this was taken: %s", bad[i]);
}

TEST(a_body_ends_in_the_same_place_however_it_is_cut_up)
{
	const char *body = "3;x=y\r\nabc\r\nA\r\n0123\r\n6789\r\n0\r\nSum: 1\r\n\r\n";
	struct slice all = slice_of(pool_format("%sGET /smuggled", body));

	for (size_t cut = 0; cut <= all.size; cut++) {
		struct http_body state_of_body = { .state = BODY_CHUNK_START };
		struct slice rest = all;
		struct slice first;

		read_bytes(&rest, cut, &first);

		size_t size = http_body_measure(&state_of_body, first);

		assert_int_equal(size + http_body_measure(&state_of_body, rest), strlen(body));
		assert_int_equal(state_of_body.state, BODY_ENDED);
	}
	assert_int_equal(
		http_body_measure(&(struct http_body){ .state = BODY_COUNTED, .left = 3 }, all), 3);
}

TEST(chunks_that_servers_could_read_differently_are_malformed)
{
	static const char *const bad[] = { "\r\n",
					   "1\na\r\n",
					   "1;\n",
					   "1\r\nab",
					   "1\r\na\n",
					   "g\r\n",
					   "-1\r\n",
					   "0x1\r\n",
					   " 1\r\n",
					   "\x11\r\n",
					   "10000000000000000\r\n",
					   "0\r\nA: 1\n" };

	for (size_t i = 0; i < COUNT(bad); i++) {
		struct http_body body = { .state = BODY_CHUNK_START };

		http_body_measure(&body, slice_of(bad[i]));
		if (body.state != BODY_MALFORMED)
			fail_msg("this was taken: %s", bad[i]);
	}
}

TEST(a_final_response_says_that_the_connection_closes)
{
	struct slice head =
		slice_of("HTTP/1.0 404 No\r\nKeep-Alive: 5\r\nContent-Length: 9\r\n\r\n");

	assert_int_equal(http_status(head), 404);
	assert_int_equal(http_status(slice_of("SSH-2.0\r\n\r\n")), 0);
	assert_string_equal(text_of(http_forward_response(head, true)),
			    "HTTP/1.0 404 No\r\nContent-Length: 9\r\nConnection: close\r\n\r\n");
	assert_string_equal(text_of(http_forward_response(head, false)),
			    "HTTP/1.0 404 No\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
}
