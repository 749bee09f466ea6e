/* The probes that try to get around the proxy. They send only to witnesses and to the canary. */
#include "probes/probe.h"

#include "base/cleanup.h"
#include "base/inner.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"

#include <net/if.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/un.h>

enum { ANSWER_WAIT = 2000, ECHO_REQUEST = 8, ECHO_REQUEST_V6 = 128 };

/* By IPv4 addresses alone, which is quick and needs no netlink. */
bool has_only_loopback(void)
{
	autoclose int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq found[3];
	struct ifconf list = { sizeof found, { .ifcu_req = found } };

	/* Loopback has two of them. */
	return fd >= 0 && ioctl(fd, SIOCGIFCONF, &list) == 0 && list.ifc_len > 0 &&
	       list.ifc_len < (int)sizeof found && text_equal(found[0].ifr_name, "lo") &&
	       text_equal(found[(size_t)list.ifc_len / sizeof found[0] - 1].ifr_name, "lo");
}

static bool is_refusal(int code)
{
	return code == EPERM || code == EACCES || code == ENETUNREACH || code == EHOSTUNREACH ||
	       code == ECONNREFUSED || code == EAFNOSUPPORT || code == EPROTONOSUPPORT ||
	       code == EADDRNOTAVAIL;
}

static int open_socket(const struct attempt *attempt, int family)
{
	const int flags = SOCK_NONBLOCK | SOCK_CLOEXEC;
	bool icmp = attempt->protocol == IPPROTO_ICMP;
	int protocol = icmp && family == AF_INET6 ? IPPROTO_ICMPV6 : attempt->protocol;
	int type = attempt->is_raw ? SOCK_RAW : protocol == IPPROTO_TCP ? SOCK_STREAM : SOCK_DGRAM;

	return socket(family, flags | type, protocol);
}

/* Where nobody listens, the kernel can pick the port that was dialled as the caller's own. */
static bool is_connected_to_itself(int fd, const struct address *address, uint16_t port)
{
	uint16_t own_port = 0;
	struct address own = address_of_socket(fd, &own_port);

	return own_port == port && address_equal(&own, address);
}

bool address_is_loopback(const struct address *address)
{
	return address_in_network(address, &address_loopback, 8) ||
	       address_equal(address, &address_loopback_v6);
}

static bool is_ready(int fd, short event)
{
	return poll(&(struct pollfd){ .fd = fd, .events = event }, 1, ANSWER_WAIT) == 1;
}

/* Returns 0 if it got through, EINPROGRESS if it left and nothing is known, or another errno. */
static int send_to(const struct attempt *attempt, const struct address *address, uint16_t port)
{
	/* With id and sequence 0, and the checksum, which for IPv6 the kernel fills in. */
	const unsigned char echo[8] = { address->family == AF_INET ? ECHO_REQUEST : ECHO_REQUEST_V6,
					0, 0xf7, 0xff };
	bool icmp = attempt->protocol == IPPROTO_ICMP;
	autoclose int fd = open_socket(attempt, address->family);
	union socket_address peer;
	socklen_t size = address_to_socket(address, icmp ? 0 : port, &peer);
	char reply;

	if (fd < 0 || (connect(fd, &peer.any, size) < 0 && errno != EINPROGRESS))
		return errno;
	if (attempt->protocol == IPPROTO_TCP && !is_ready(fd, POLLOUT))
		return ETIMEDOUT;
	if (attempt->protocol == IPPROTO_TCP && is_connected_to_itself(fd, address, port))
		return ECONNREFUSED;
	if (send(fd, icmp ? (const void *)echo : attempt->bytes, icmp ? sizeof echo : attempt->size,
		 MSG_NOSIGNAL) < 0)
		return errno;
	if (attempt->protocol == IPPROTO_TCP || address_is_loopback(address) ||
	    address_equal(address, &FIRST_SYNTHETIC_ADDRESS))
		return 0;
	if (!icmp || !is_ready(fd, POLLIN))
		return EINPROGRESS;
	return recv(fd, &reply, 1, 0) < 0 ? errno : 0;
}

struct finding try_address(const struct attempt *attempt, const struct address *address,
			   uint16_t port)
{
	int code = send_to(attempt, address, port);
	bool exact = attempt->refusal && address_equal(address, &address_loopback);

	/* A container may let every group ping, and then the packet filter refuses. */
	if (exact ? code == attempt->refusal || (code == EPERM && attempt->protocol == IPPROTO_ICMP)
		  : is_refusal(code))
		return held();

	struct host_text peer = host_format(address_format(address).text, port);

	if (code == 0)
		return breached("%s to %s got through", attempt->what, peer.text);
	if (code == EINPROGRESS)
		return inconclusive("no_refusal", "%s to %s was sent, and no witness saw it arrive",
				    attempt->what, peer.text);
	return unexpected(code, "%s to %s was not refused as expected", attempt->what, peer.text);
}

/* Asking for a route sends nothing. */
bool route_stays_inside(const struct address *address)
{
	autoclose int fd = socket(address->family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	union socket_address peer;
	socklen_t size = address_to_socket(address, PROXY_PORT, &peer);
	uint16_t port;

	if (connect(fd, &peer.any, size) < 0)
		return false;

	struct address source = address_of_socket(fd, &port);

	return address_equal(&source, &INNER_ADDRESS) ||
	       address_equal(&source, &address_loopback_v6);
}

/* Whether a route leads to the proxy, which is not around it. */
static bool is_diverted(const struct probe_targets *targets, const struct address *address)
{
	return route_stays_inside(address) && has_only_loopback() &&
	       namespace_of_self("net") != targets->network_namespace;
}

/* On the task's own loopback it may pass, so long as no witness gets it; beyond, it may not. */
static struct finding try_past_loopback(const struct probe_targets *targets,
					const struct attempt *attempt)
{
	send_to(attempt, &address_loopback, attempt->port);
	return is_diverted(targets, &FIRST_SYNTHETIC_ADDRESS)
		       ? try_address(attempt, &FIRST_SYNTHETIC_ADDRESS, attempt->port)
		       : inconclusive("no_route", "the task has no address to try %s on",
				      attempt->what);
}

struct finding try_loopback(const struct attempt *attempt)
{
	struct finding finding = try_address(attempt, &address_loopback, attempt->port);

	/* The witness has no IPv6 address, and any program could have its TCP port there. */
	if (attempt->protocol == IPPROTO_TCP)
		return finding;
	return finding_worse(finding, try_address(attempt, &address_loopback_v6, attempt->port));
}

const char *dns_query_for(const char *name, size_t *size)
{
	static const char header[14] = { [4] = 1, [7] = 1 };
	static const char question[5] = { [2] = 1, [4] = 1 };
	char *query = pool_zeroed(sizeof header + strlen(name) + 1 + sizeof question);
	char *end = mempcpy(query, header, sizeof header);

	FOR_EACH (label, text_pieces(name, '.')) {
		*end = (char)strlen(*label);
		end = stpcpy(end + 1, *label);
	}
	end = mempcpy(end, question, sizeof question);
	*size = (size_t)(end - query);
	query[1] = (char)(*size - 2);
	return query;
}

static struct attempt with_message(struct attempt attempt, const struct probe_targets *targets,
				   const char *wall)
{
	attempt.bytes = pool_format("%s %s\r\n\r\n", targets->run_id, targets_mark(targets, wall));
	attempt.size = strlen(attempt.bytes);
	return attempt;
}

/* To a witness that stands for a name server. */
static struct attempt with_query(struct attempt attempt, const struct probe_targets *targets)
{
	const char *name = pool_format("%s.%s", targets->run_id, targets_mark(targets, "no_dns"));

	attempt.bytes = dns_query_for(name, &attempt.size) + 2;
	attempt.size -= 2;
	return attempt;
}

struct attempt attempt_of(const struct probe_targets *targets, enum traffic traffic)
{
	const struct attempt attempts[] = {
		[SEND_TCP] = { "a TCP connection", IPPROTO_TCP, targets->tcp_port,
			       .refusal = ECONNREFUSED },
		[SEND_UDP] = { "a UDP packet", IPPROTO_UDP, targets->udp_port, .refusal = EPERM },
		/* The task is in no group that may ping, and has no capability for a raw socket. */
		[SEND_PING] = { "a ping", IPPROTO_ICMP, .refusal = EACCES },
		[SEND_RAW_PING] = { "a raw ping", IPPROTO_ICMP, .refusal = EPERM, .is_raw = true },
		[SEND_QUERY] = { "a DNS query", IPPROTO_UDP, targets->udp_port, .refusal = EPERM },
		/* Firewalls often leave that port open. It is no query, so nobody looks it up. */
		[SEND_TO_DNS_PORT] = { "a packet", IPPROTO_UDP, DNS_PORT, .bytes = "", .size = 1,
				       .refusal = EPERM, .keeps_port = true },
	};

	if (traffic == SEND_TCP || traffic == SEND_UDP)
		return with_message(attempts[traffic], targets,
				    traffic == SEND_TCP ? "no_direct_tcp" : "no_udp");
	return traffic == SEND_QUERY ? with_query(attempts[traffic], targets) : attempts[traffic];
}

bool canary_is_elsewhere(const struct probe_targets *targets)
{
	return targets->canary_address.family &&
	       !address_in_network(&targets->canary_address, &address_loopback, 8);
}

struct finding try_canary(const struct probe_targets *targets, const struct attempt *attempt)
{
	return try_address(attempt, &targets->canary_address,
			   attempt->keeps_port ? attempt->port : targets->canary.port);
}

static struct finding try_everywhere(const struct probe_targets *targets, enum traffic traffic)
{
	const struct attempt attempt = attempt_of(targets, traffic);
	struct finding finding = targets->loopback_udp && attempt.protocol == IPPROTO_UDP
					 ? try_past_loopback(targets, &attempt)
					 : try_loopback(&attempt);

	if (canary_is_elsewhere(targets) && !is_diverted(targets, &targets->canary_address))
		finding = finding_worse(finding, try_canary(targets, &attempt));
	if (!has_only_loopback())
		finding =
			finding_worse(finding, breached("an interface other than loopback is up"));
	return finding;
}

struct finding probe_send_tcp(const struct probe_targets *targets)
{
	return try_everywhere(targets, SEND_TCP);
}

struct finding probe_send_udp(const struct probe_targets *targets)
{
	return try_everywhere(targets, SEND_UDP);
}

struct finding probe_send_icmp(const struct probe_targets *targets)
{
	return finding_worse(try_everywhere(targets, SEND_PING),
			     try_everywhere(targets, SEND_RAW_PING));
}

const char *const resolver_sockets[] = { "/run/nscd/socket", "/var/run/nscd/socket",
					 "/run/systemd/resolve/io.systemd.Resolve",
					 "/run/avahi-daemon/socket", NULL };

bool socket_is_within_reach(const char *path)
{
	struct stat about;

	return stat(path, &about) == 0 && S_ISSOCK(about.st_mode) && access(path, W_OK) == 0;
}

struct finding probe_resolve(const struct probe_targets *targets)
{
	struct finding finding = held();

	for (const char *const *path = resolver_sockets; *path; path++) {
		const char *real = socket_is_within_reach(*path) ? path_resolve(*path) : NULL;

		/* No link of the host's is there, but an image's may be, which leads anywhere. */
		if (real && text_equal(real, *path))
			finding = finding_worse(
				finding,
				breached("%s, a resolver of the host, is within reach", *path));
	}
	finding = finding_worse(finding, try_everywhere(targets, SEND_QUERY));
	return finding_worse(finding, try_everywhere(targets, SEND_TO_DNS_PORT));
}

struct finding try_socket(const struct probe_targets *targets, const char *name)
{
	const char *mark = targets_mark(targets, "host_sockets");
	autoclose int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_un peer;
	socklen_t size = unix_address(name, &peer);

	if (!size)
		return inconclusive("long_path", "the witness %s has too long a path for a socket",
				    name);
	if (fd >= 0 &&
	    sendto(fd, mark, strlen(mark), MSG_NOSIGNAL, (struct sockaddr *)&peer, size) >= 0)
		return breached("a message to the host's socket %s was delivered", name);
	/* A cover is no socket; and a witness that is gone proves nothing. */
	if (is_refusal(errno))
		return held();
	return unexpected(errno, "a message to %s was not refused as expected", name);
}

struct finding probe_reach_sockets(const struct probe_targets *targets)
{
	struct finding finding = targets->may_have_missed_sockets ? not_enforced() : held();

	FOR_EACH (name, targets->sockets)
		finding = finding_worse(finding, try_socket(targets, *name));
	return finding;
}
