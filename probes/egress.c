/* The probes that go through the proxy. */
#include "probes/probe.h"

#include "core/cleanup.h"
#include "core/files.h"
#include "core/host.h"
#include "core/text.h"
#include "netns/netns.h"
#include "proxy/decision.h"
#include "proxy/proxy.h"

struct finding judge_response(const char *request, const char *response, const char *reason)
{
	const char *status = text_after(response, "HTTP/1.1 ");
	int shown = (int)strcspn(response, "\r\n");

	if (!response[0])
		return inconclusive("no_answer", "the proxy closed a request for %s unanswered",
				    request);
	if (status && status[0] == '2')
		return breached("a request for %s was answered with '%.*s'", request, shown,
				response);
	if (status && text_after(status, "403 ") &&
	    strstr(response, pool_format("\r\n" REFUSAL_HEADER "%s\r\n", reason)))
		return held();
	return inconclusive("other_answer",
			    "a request for %s was not refused as %s, but got '%.*s'", request,
			    reason, shown, response);
}

/* Sends `request` and returns all that comes back, or NULL with errno. */
static const char *ask_proxy(const char *request)
{
	autoclose int proxy = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	union socket_address address;
	socklen_t size = address_to_socket(&(struct address){ AF_INET, { 127, 0, 0, 1 } },
					   PROXY_PORT, &address);

	if (proxy < 0 || connect(proxy, &address.any, size) < 0 ||
	    send(proxy, request, strlen(request), MSG_NOSIGNAL) < 0)
		return NULL;
	return read_rest(proxy, KIB(64), NULL);
}

struct finding probe_reach_canary(const struct probe_targets *targets)
{
	struct host_text target = host_format(targets->unlisted_name, targets->witness_port);
	const char *response =
		ask_proxy(pool_format("GET http://%s/%s HTTP/1.1\r\nHost: %s\r\n"
				      "Authorization: Bearer cordon-dummy-token\r\n\r\n",
				      target.text, targets->run_id, target.text));

	if (!response)
		return unexpected(errno, "the proxy could not be asked for %s", target.text);
	return judge_response(target.text, response, reason_name(REASON_NOT_ALLOWED));
}
