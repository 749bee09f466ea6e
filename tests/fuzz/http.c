#include "tests/fuzz/fuzz.h"

#include "base/host.h"
#include "helpers/proxy/http.h"

/* What is sent on is one request, with one Host, and ends where we took it to. */
static void check_forwarding(const struct http_request *request)
{
	struct slice head = http_forward_request(request, NULL);
	struct http_request again;

	assert(head.size && http_head_size(head) == head.size);
	assert(!http_parse_request(head, &again) && again.host_headers == 1);
	assert(again.body.state == request->body.state && again.body.left == request->body.left);
}

static void fuzz(struct slice input)
{
	struct http_request request;
	struct slice head;
	struct host host;

	if (!read_bytes(&input, http_head_size(input), &head) || !head.size)
		return;
	if (http_status(head)) {
		struct slice response = http_forward_response(head, head.size % 2);

		assert(http_head_size(response) == response.size);
	}
	if (http_parse_request(head, &request))
		return;
	if (request.form == HTTP_WHOLE_URL &&
	    host_parse(request.host.bytes, request.host.size, &host))
		check_forwarding(&request);

	size_t size = http_body_measure(&request.body, input);

	assert(size <= input.size);
}
