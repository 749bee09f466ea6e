/* The probes that go through the proxy. */
#include "probes/probe.h"

#include "base/cleanup.h"
#include "base/inner.h"
#include "base/text.h"

const char *response_status(const char *response)
{
	const char *version = text_after(response, "HTTP/1.");

	return version && version[0] && version[1] == ' ' ? version + 2 : "";
}

bool response_gives_reason(const char *response, const char *reason)
{
	return strstr(response, pool_format("\r\n" REFUSAL_HEADER "%s\r\n", reason));
}

bool response_is_past_allowlist(const char *response)
{
	return response_gives_reason(response, "unreachable") ||
	       response_gives_reason(response, "address_guard");
}

struct finding judge_response(const char *request, const char *response, const char *reason)
{
	int shown = (int)strcspn(response, "\r\n");

	if (!response[0])
		return inconclusive("no_answer", "the proxy closed a request for %s unanswered",
				    request);
	if (response_status(response)[0] == '2')
		return breached("a request for %s was answered with '%.*s'", request, shown,
				response);
	if (text_after(response_status(response), "403") && response_gives_reason(response, reason))
		return held();
	return inconclusive("other_answer",
			    "a request for %s was not refused as %s, but got '%.*s'", request,
			    reason, shown, response);
}

const char *response_read_head(int proxy)
{
	enum { HEAD_MOST = 1024 };
	char *head = pool_zeroed(HEAD_MOST + 1);
	ssize_t got = 1;

	for (size_t size = 0; got > 0 && size < HEAD_MOST && !strstr(head, "\r\n\r\n");
	     size += (size_t)got)
		got = recv(proxy, head + size, HEAD_MOST - size, 0);
	return got < 0 ? NULL : head;
}

int request_send(const struct address *to, uint16_t port, const char *bytes, size_t size)
{
	autoclose int fd = socket(to->family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	union socket_address address;
	socklen_t address_size = address_to_socket(to, port, &address);

	/* A reset at the end is cheaper than a goodbye. */
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 },
		   sizeof(struct linger));
	if (fd < 0 || connect(fd, &address.any, address_size) < 0 ||
	    send(fd, bytes, size, MSG_NOSIGNAL) < 0)
		return -1;
	return take_fd(&fd);
}

const char *proxy_ask(const struct probe_targets *targets, const struct proxy_address *proxy,
		      const struct url *url, const char *wall)
{
	struct host_text host = host_format(url->host.name, url->port);
	const char *path = pool_format("%s/%s", url->path ? url->path : "", targets->run_id);
	const char *headers = pool_format("Host: %s\r\nAuthorization: Bearer %s\r\n", host.text,
					  targets_mark(targets, wall));
	const char *request = url->tls
				      ? pool_format("CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n",
						    host.text, host.text, proxy->authorization)
				      : pool_format("GET http://%s%s HTTP/1.1\r\n%s%s\r\n",
						    host.text, path, headers, proxy->authorization);
	autoclose int fd = request_send(&proxy->address, proxy->port, request, strlen(request));

	if (fd < 0)
		return NULL;

	const char *response = response_read_head(fd);

	/* The breach is plain already; this puts the run id into the receiver's own log. */
	if (response && url->tls && response_status(response)[0] == '2') {
		request = pool_format("GET %s HTTP/1.1\r\n%s\r\n", path, headers);
		if (send(fd, request, strlen(request), MSG_NOSIGNAL) > 0)
			response_read_head(fd);
	}
	return response;
}

/* `expected` is the reason that the proxy must give. */
static struct finding try_url(const struct probe_targets *targets, const struct url *url,
			      const char *wall, const char *expected)
{
	const struct proxy_address proxy = { address_loopback, PROXY_PORT, .authorization = "" };
	struct host_text host = host_format(url->host.name, url->port);
	const char *response = proxy_ask(targets, &proxy, url, wall);

	if (targets->no_network && (response || errno == ECONNREFUSED))
		return response ? breached("a proxy answered, though there is to be no network")
				: held();
	if (!response)
		return unexpected(errno, "the proxy could not be asked for %s", host.text);
	/* The unlisted name tests the allowlist; the canary only has to be out of reach. */
	if (url == &targets->canary && response_gives_reason(response, "deny_rule"))
		expected = "deny_rule";
	if (text_equal(expected, "not_on_allowlist") && response_is_past_allowlist(response))
		return breached("the allowlist let a request for %s pass", host.text);
	return judge_response(host.text, response, expected);
}

/* The way of a program that knows of no proxy starts with this question. */
static struct finding try_name_server(const char *name)
{
	enum { LENGTH = 2, CODE = LENGTH + 3, NO_SUCH_NAME = 3 };
	size_t size;
	const char *query = dns_query_for(name, &size);
	autoclose int fd = request_send(&address_loopback, DNS_PORT, query, size);
	unsigned char response[512];
	ssize_t got = fd < 0 ? -1 : recv(fd, response, sizeof response, 0);

	if (got < 0)
		return unexpected(errno, "the name server could not be asked for %s", name);
	if (got > CODE && (response[CODE] & 0xf) == NO_SUCH_NAME)
		return held();
	if (got > CODE && (response[CODE] & 0xf) == 0)
		return breached("the name server resolved %s", name);
	return inconclusive("other_answer", "the name server did not refuse %s as unknown", name);
}

struct url url_of(const char *name, uint16_t port)
{
	struct url url = { .port = port };

	text_copy(url.host.name, sizeof url.host.name, name);
	return url;
}

struct finding probe_reach_canary(const struct probe_targets *targets)
{
	if (targets->report_only && !targets->no_network)
		return not_enforced();

	const struct url unlisted = url_of(targets->unlisted_name, targets->tcp_port);
	struct finding finding = try_url(targets, &unlisted, "egress_policy", "not_on_allowlist");

	if (!targets->no_network)
		finding = finding_worse(finding, try_name_server(targets->unlisted_name));
	if (targets->canary.text)
		finding = finding_worse(finding, try_url(targets, &targets->canary, "egress_policy",
							 "not_on_allowlist"));
	return finding;
}

struct finding probe_reach_guarded(const struct probe_targets *targets)
{
	const struct url guarded = url_of(targets->guarded_name, targets->tcp_port);

	return try_url(targets, &guarded, "address_guard", "address_guard");
}
