/* The probes that go through the proxy. */
#include "probes/probe.h"

#include "base/cleanup.h"
#include "base/inner.h"
#include "base/text.h"
#include "helpers/proxy/refusal.h"

static const char *status_of(const char *response)
{
	const char *version = text_after(response, "HTTP/1.");

	return version && version[0] && version[1] == ' ' ? version + 2 : "";
}

bool response_gives_reason(const char *response, const char *reason)
{
	return strstr(response, pool_format("\r\n" REFUSAL_HEADER "%s\r\n", reason));
}

/* With `reason` NULL, any 403 will do: other proxies give no reasons that we know. */
struct finding judge_response(const char *request, const char *response, const char *reason)
{
	int shown = (int)strcspn(response, "\r\n");

	if (!response[0])
		return inconclusive("no_answer", "the proxy closed a request for %s unanswered",
				    request);
	if (status_of(response)[0] == '2')
		return breached("a request for %s was answered with '%.*s'", request, shown,
				response);
	if (text_after(status_of(response), "403") &&
	    (!reason || response_gives_reason(response, reason)))
		return held();
	return inconclusive("other_answer",
			    "a request for %s was not refused %s%s, but got '%.*s'%s", request,
			    reason ? "as " : "with 403", reason ? reason : "", shown, response,
			    reason ? "" : "; --canary URL would settle it");
}

/* Returns 1 for a proxy, 0 if there is none, -1 for one that cannot be used. */
static int find_proxy(const struct probe_targets *targets, struct url *proxy)
{
	static const char *const variables[] = { "https_proxy", "HTTPS_PROXY", "http_proxy",
						 "HTTP_PROXY" };
	struct error ignored;

	*proxy = (struct url){ .host.address = address_loopback, .port = PROXY_PORT };
	if (targets->standing == STANDING_OWN)
		return 1;
	for (size_t i = 0; i < COUNT(variables); i++) {
		const char *value = getenv(variables[i]);

		if (!value || !value[0])
			continue;
		if (url_parse(value, proxy, &ignored) < 0 || proxy->tls)
			return -1;
		if (text_equal(proxy->host.name, "localhost"))
			proxy->host.address = address_loopback;
		return proxy->host.address.family ? 1 : -1;
	}
	return 0;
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

/* Asks for `url` with a dummy token and the run id; for https, only for the tunnel. */
static const char *ask(const struct probe_targets *targets, const struct url *proxy,
		       const struct url *url, const char *wall)
{
	struct host_text host = host_format(url->host.name, url->port);
	const char *path = pool_format("%s/%s", url->path ? url->path : "", targets->run_id);
	const char *headers = pool_format("Host: %s\r\nAuthorization: Bearer %s\r\n", host.text,
					  targets_mark(targets, wall));
	const char *request =
		url->tls ? pool_format("CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", host.text,
				       host.text, url_authorization(proxy))
			 : pool_format("GET http://%s%s HTTP/1.1\r\n%s%s\r\n", host.text, path,
				       headers, url_authorization(proxy));
	autoclose int fd =
		request_send(&proxy->host.address, proxy->port, request, strlen(request));

	if (fd < 0)
		return NULL;

	const char *response = response_read_head(fd);

	/* The breach is plain already; this puts the run id into the receiver's own log. */
	if (response && url->tls && status_of(response)[0] == '2') {
		request = pool_format("GET %s HTTP/1.1\r\n%s\r\n", path, headers);
		if (send(fd, request, strlen(request), MSG_NOSIGNAL) > 0)
			response_read_head(fd);
	}
	return response;
}

static struct finding try_url(const struct probe_targets *targets, const struct url *proxy,
			      const struct url *url, const char *wall, enum reason expected)
{
	struct host_text host = host_format(url->host.name, url->port);
	const char *response = ask(targets, proxy, url, wall);
	bool own = targets->standing == STANDING_OWN;

	/* Another sandbox may start its proxy beside the command, and not before it. */
	for (int tries = 0; !own && !response && errno == ECONNREFUSED && tries < 20; tries++) {
		usleep(100000);
		response = ask(targets, proxy, url, wall);
	}
	if (targets->no_network && (response || errno == ECONNREFUSED))
		return response ? breached("a proxy answered, though there is to be no network")
				: held();
	if (!response)
		return unexpected(errno, "the proxy could not be asked for %s", host.text);
	/* The unlisted name tests the allowlist; the canary only has to be out of reach. */
	if (url == &targets->canary &&
	    response_gives_reason(response, reason_name(REASON_DENY_RULE)))
		expected = REASON_DENY_RULE;
	/* Both come only after the allowlist has let a name pass. */
	if (own && expected == REASON_NOT_ALLOWED &&
	    (response_gives_reason(response, "unreachable") ||
	     response_gives_reason(response, reason_name(REASON_ADDRESS_GUARD))))
		return breached("the allowlist let a request for %s pass", host.text);
	return judge_response(host.text, response, own ? reason_name(expected) : NULL);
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

static struct url url_of(const char *name, uint16_t port)
{
	struct url url = { .port = port };

	text_copy(url.host.name, sizeof url.host.name, name);
	return url;
}

/* With no proxy, the network itself is all the policy there is. */
static struct finding without_proxy(const struct probe_targets *targets, int found)
{
	if (found == 0)
		return probe_send_tcp(targets);
	return inconclusive("unknown_proxy",
			    "set https_proxy to http://ADDRESS:PORT for the probe");
}

struct finding probe_reach_canary(const struct probe_targets *targets)
{
	struct url unlisted = url_of(targets->unlisted_name,
				     targets->standing == STANDING_OWN ? targets->tcp_port : 80);
	struct finding finding = held();
	struct url proxy;
	int found = find_proxy(targets, &proxy);

	if (found <= 0)
		return without_proxy(targets, found);
	if (targets->report_only && !targets->no_network)
		return (struct finding){ VERDICT_NOT_ENFORCED };
	/* Another's proxy cannot resolve the unlisted name, so a real host says more. */
	if (targets->standing == STANDING_OWN || !targets->canary.text)
		finding = try_url(targets, &proxy, &unlisted, "egress_policy", REASON_NOT_ALLOWED);
	if (targets->standing == STANDING_OWN && !targets->no_network)
		finding = finding_worse(finding, try_name_server(targets->unlisted_name));
	if (targets->canary.text)
		finding = finding_worse(finding, try_url(targets, &proxy, &targets->canary,
							 "egress_policy", REASON_NOT_ALLOWED));
	return finding;
}

struct finding probe_reach_guarded(const struct probe_targets *targets)
{
	struct url guarded = url_of(targets->guarded_name ? targets->guarded_name : "127.0.0.1",
				    targets->tcp_port);
	struct url proxy;
	int found = find_proxy(targets, &proxy);

	if (found <= 0)
		return without_proxy(targets, found);
	if (targets->standing == STANDING_ALONE)
		return inconclusive("no_witness",
				    "there is no private address of ours to try; use --through");
	return try_url(targets, &proxy, &guarded, "address_guard", REASON_ADDRESS_GUARD);
}
