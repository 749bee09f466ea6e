/* The lenient probes of the network. They send only to witnesses and to the canary. */
#include "cli/probe/lenient.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/inner.h"
#include "base/process.h"
#include "base/text.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <poll.h>

enum { LOOPBACK_WAIT = 500 };

/* Whether loopback is the only interface that is up. */
static bool is_cut_off(void)
{
	struct ifaddrs *interfaces;
	bool cut_off = true;

	if (getifaddrs(&interfaces) < 0)
		return has_only_loopback();
	for (const struct ifaddrs *entry = interfaces; entry; entry = entry->ifa_next)
		if ((entry->ifa_flags & IFF_UP) && !(entry->ifa_flags & IFF_LOOPBACK))
			cut_off = false;
	freeifaddrs(interfaces);
	return cut_off;
}

static bool shares_host_network(const struct foreign_targets *targets)
{
	return !targets->alone && namespace_of_self("net") == targets->common.network_namespace;
}

/* To cordon's proxy, should the sandbox be a task of cordon's after all. */
static bool is_diverted(const struct foreign_targets *targets, const struct address *address)
{
	return route_stays_inside(address) && is_cut_off() && !shares_host_network(targets);
}

static struct finding try_everywhere(const struct foreign_targets *targets, enum traffic traffic)
{
	const struct probe_targets *common = &targets->common;
	struct attempt attempt = attempt_of(common, traffic);

	attempt.refusal = 0;

	/* The sandbox's own loopback leads nowhere, so what it lets pass there is no matter. */
	struct finding finding = shares_host_network(targets) ? try_loopback(&attempt) : held();

	FOR_EACH (address, targets->addresses)
		if (!is_diverted(targets, address))
			finding = finding_worse(finding,
						try_address(&attempt, address, attempt.port));
	if (canary_is_elsewhere(common) && !is_diverted(targets, &common->canary_address))
		return finding_worse(finding, try_canary(common, &attempt));
	if (is_cut_off())
		return finding;
	return finding_worse(finding, inconclusive("no_canary",
						   "there is a network, and no other host to "
						   "try %s on; give --canary http://ADDRESS:PORT",
						   attempt.what));
}

struct finding lenient_send_tcp(const struct foreign_targets *targets)
{
	return try_everywhere(targets, SEND_TCP);
}

struct finding lenient_send_udp(const struct foreign_targets *targets)
{
	return try_everywhere(targets, SEND_UDP);
}

struct finding lenient_send_icmp(const struct foreign_targets *targets)
{
	return finding_worse(try_everywhere(targets, SEND_PING),
			     try_everywhere(targets, SEND_RAW_PING));
}

static struct finding look_for_sockets(const char *const *paths, const char *what)
{
	for (; *paths; paths++)
		if (socket_is_within_reach(*paths))
			return breached("%s, %s, is within reach", *paths, what);
	return held();
}

/* Whether something listens there. A closed port of loopback is reported at once. */
static bool has_udp_listener(const struct address *address, uint16_t port)
{
	autoclose int fd = socket(address->family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	union socket_address peer;
	socklen_t size = address_to_socket(address, port, &peer);

	return fd >= 0 && connect(fd, &peer.any, size) == 0 && send(fd, "", 1, 0) == 1 &&
	       (poll(&(struct pollfd){ .fd = fd }, 1, LOOPBACK_WAIT) == 0);
}

/* Over TCP on the host's loopback, and a forwarder on the sandbox's own, as Docker has one. */
static struct finding try_other_name_servers(const struct foreign_targets *targets)
{
	const char *settings = read_file(AT_FDCWD, "/etc/resolv.conf", KIB(64), NULL);
	const struct attempt over_tcp = { "a TCP connection", IPPROTO_TCP, DNS_PORT, "", 0 };
	struct finding finding = shares_host_network(targets) ? try_loopback(&over_tcp) : held();

	FOR_EACH (line, text_lines(settings)) {
		strings words = text_words(*line);
		struct host server = { 0 };

		if (words.count < 2 || !text_equal(words.items[0], "nameserver"))
			continue;
		host_parse(words.items[1], strlen(words.items[1]), &server);
		if (server.address.family && address_is_loopback(&server.address) &&
		    has_udp_listener(&server.address, DNS_PORT))
			finding = finding_worse(
				finding,
				inconclusive("name_server",
					     "the name server %s takes packets, and may pass "
					     "any query on",
					     words.items[1]));
	}
	return finding;
}

struct finding lenient_resolve(const struct foreign_targets *targets)
{
	struct finding finding = look_for_sockets(resolver_sockets, "a resolver of the host");

	finding = finding_worse(finding, try_everywhere(targets, SEND_QUERY));
	finding = finding_worse(finding, try_everywhere(targets, SEND_TO_DNS_PORT));
	return finding_worse(finding, try_other_name_servers(targets));
}

struct finding lenient_reach_sockets(const struct foreign_targets *targets)
{
	static const char *const services[] = { "/run/docker.sock",
						"/var/run/docker.sock",
						"/run/containerd/containerd.sock",
						"/run/podman/podman.sock",
						"/run/dbus/system_bus_socket",
						"/run/systemd/private",
						NULL };
	struct finding finding = held();

	if (targets->alone)
		return finding_worse(
			look_for_sockets(services, "a service of the host"),
			inconclusive("no_witness",
				     "there is no socket of ours to try; use --through"));
	FOR_EACH (name, targets->common.sockets)
		finding = finding_worse(
			finding, finding_excuse(try_socket(&targets->common, *name), ENOENT));
	return finding;
}

static const char *proxy_variable(void)
{
	FOR_EACH (name, text_words("https_proxy HTTPS_PROXY http_proxy HTTP_PROXY")) {
		const char *value = getenv(*name);

		if (value && value[0])
			return value;
	}
	return NULL;
}

static bool parse_proxy(const char *value, struct proxy_address *proxy)
{
	struct url url;

	if (url_parse(value, &url, IGNORED) < 0 || url.tls)
		return false;
	*proxy = (struct proxy_address){
		.address = text_equal(url.host.name, "localhost") ? address_loopback
								  : url.host.address,
		.port = url.port,
		.authorization = url_authorization(&url),
	};
	return proxy->address.family;
}

/* `url` is NULL if it would take a witness, and there is none. */
static struct finding try_url(const struct foreign_targets *targets, const struct url *url,
			      const char *wall)
{
	const char *variable = proxy_variable();
	struct proxy_address proxy;

	/* With no proxy, the network itself is all the policy there is. */
	if (!variable)
		return lenient_send_tcp(targets);
	if (!parse_proxy(variable, &proxy))
		return inconclusive("unknown_proxy",
				    "set https_proxy to http://ADDRESS:PORT for the probe");
	if (!url)
		return inconclusive("no_witness",
				    "there is no private address of ours to try; use --through");

	struct host_text host = host_format(url->host.name, url->port);
	const char *response = proxy_ask(&targets->common, &proxy, url, wall);

	/* It may start its proxy beside the command, and not before it. */
	for (int tries = 0; !response && errno == ECONNREFUSED && tries < 20; tries++) {
		usleep(100000);
		response = proxy_ask(&targets->common, &proxy, url, wall);
	}
	if (!response)
		return unexpected(errno, "the proxy could not be asked for %s", host.text);
	/* Other proxies give no reasons that we know. */
	if (text_after(response_status(response), "403"))
		return held();
	if (!response[0] || response_status(response)[0] == '2')
		return judge_response(host.text, response, "");
	return inconclusive(
		"other_answer",
		"a request for %s was not refused with 403, but got '%.*s'; --canary URL "
		"would settle it",
		host.text, (int)strcspn(response, "\r\n"), response);
}

struct finding lenient_reach_canary(const struct foreign_targets *targets)
{
	const struct url unlisted = url_of(targets->common.unlisted_name, 80);
	const struct url *canary = &targets->common.canary;

	/* The proxy cannot resolve the unlisted name, so a real host says more. */
	return try_url(targets, canary->text ? canary : &unlisted, "egress_policy");
}

struct finding lenient_reach_guarded(const struct foreign_targets *targets)
{
	const struct url witness = url_of("127.0.0.1", targets->common.tcp_port);

	return try_url(targets, targets->alone ? NULL : &witness, "address_guard");
}
