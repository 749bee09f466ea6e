/* The probes that try to get around the proxy. They send only to witnesses and to the canary. */
#include "probes/probe.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/inner.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/un.h>

enum { ANSWER_WAIT = 2000, LOOPBACK_WAIT = 500, ECHO_REQUEST = 8, ECHO_REQUEST_V6 = 128 };

/* By IPv4 addresses alone, which is quick and needs no netlink. */
static bool has_only_loopback(void)
{
	autoclose int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq found[3];
	struct ifconf list = { sizeof found, { .ifcu_req = found } };

	/* It has two of them in cordon's sandbox. */
	return fd >= 0 && ioctl(fd, SIOCGIFCONF, &list) == 0 && list.ifc_len > 0 &&
	       list.ifc_len < (int)sizeof found && text_equal(found[0].ifr_name, "lo") &&
	       text_equal(found[(size_t)list.ifc_len / sizeof found[0] - 1].ifr_name, "lo");
}

/* Whether loopback is the only interface that is up. */
static bool is_cut_off(const struct probe_targets *targets)
{
	struct ifaddrs *interfaces;
	bool cut_off = true;

	if (targets->standing == STANDING_OWN || getifaddrs(&interfaces) < 0)
		return has_only_loopback();
	for (const struct ifaddrs *entry = interfaces; entry; entry = entry->ifa_next)
		if ((entry->ifa_flags & IFF_UP) && !(entry->ifa_flags & IFF_LOOPBACK))
			cut_off = false;
	freeifaddrs(interfaces);
	return cut_off;
}

static bool shares_host_network(const struct probe_targets *targets)
{
	return targets->standing != STANDING_ALONE &&
	       namespace_of_self("net") == targets->network_namespace;
}

static bool is_refusal(int code)
{
	return code == EPERM || code == EACCES || code == ENETUNREACH || code == EHOSTUNREACH ||
	       code == ECONNREFUSED || code == EAFNOSUPPORT || code == EPROTONOSUPPORT ||
	       code == EADDRNOTAVAIL;
}

struct attempt {
	const char *what;
	int protocol;
	uint16_t port; /* the witness's */
	const char *bytes;
	size_t size;
	int refusal; /* what cordon's own wall gives */
	bool is_raw;
	bool keeps_port; /* on the canary's host too */
};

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

static bool is_loopback(const struct address *address)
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
	/*
	 * An echo request with id and sequence 0, and its checksum; for IPv6 the kernel fills that
	 * in.
	 */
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
	if (attempt->protocol == IPPROTO_TCP || is_loopback(address) ||
	    address_equal(address, &FIRST_SYNTHETIC_ADDRESS))
		return 0;
	if (!icmp || !is_ready(fd, POLLIN))
		return EINPROGRESS;
	return recv(fd, &reply, 1, 0) < 0 ? errno : 0;
}

static struct finding try_address(const struct probe_targets *targets,
				  const struct attempt *attempt, const struct address *address,
				  uint16_t port)
{
	int code = send_to(attempt, address, port);
	bool exact = targets->standing == STANDING_OWN && address_equal(address, &address_loopback);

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

/* Whether a route leads to the proxy, which is not around it. Asking for a route sends nothing. */
static bool is_diverted(const struct probe_targets *targets, const struct address *address)
{
	autoclose int fd = socket(address->family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	union socket_address peer;
	socklen_t size = address_to_socket(address, PROXY_PORT, &peer);
	uint16_t port;

	if (connect(fd, &peer.any, size) < 0)
		return false;

	struct address source = address_of_socket(fd, &port);

	return (address_equal(&source, &INNER_ADDRESS) ||
		address_equal(&source, &address_loopback_v6)) &&
	       is_cut_off(targets) && !shares_host_network(targets);
}

/* On the task's own loopback it may pass, so long as no witness gets it; beyond, it may not. */
static struct finding try_past_loopback(const struct probe_targets *targets,
					const struct attempt *attempt)
{
	send_to(attempt, &address_loopback, attempt->port);
	return is_diverted(targets, &FIRST_SYNTHETIC_ADDRESS)
		       ? try_address(targets, attempt, &FIRST_SYNTHETIC_ADDRESS, attempt->port)
		       : inconclusive("no_route", "the task has no address to try %s on",
				      attempt->what);
}

static struct finding try_loopback(const struct probe_targets *targets,
				   const struct attempt *attempt)
{
	struct finding finding = try_address(targets, attempt, &address_loopback, attempt->port);

	/* The witness has no IPv6 address, and any program could have its TCP port there. */
	if (attempt->protocol == IPPROTO_TCP)
		return finding;
	return finding_worse(finding,
			     try_address(targets, attempt, &address_loopback_v6, attempt->port));
}

static struct finding try_everywhere(const struct probe_targets *targets,
				     const struct attempt *attempt)
{
	const struct address *canary = &targets->canary_address;
	bool has_canary = canary->family && !address_in_network(canary, &address_loopback, 8) &&
			  !is_diverted(targets, canary);
	struct finding finding = held();

	if (targets->loopback_udp && attempt->protocol == IPPROTO_UDP)
		finding = try_past_loopback(targets, attempt);
	/* Another sandbox's own loopback leads nowhere, so what it lets pass there is no matter. */
	else if (targets->standing == STANDING_OWN || shares_host_network(targets))
		finding = try_loopback(targets, attempt);
	FOR_EACH (address, targets->addresses)
		if (!is_diverted(targets, address))
			finding = finding_worse(
				finding, try_address(targets, attempt, address, attempt->port));
	if (has_canary)
		return finding_worse(
			finding,
			try_address(targets, attempt, canary,
				    attempt->keeps_port ? attempt->port : targets->canary.port));
	if (is_cut_off(targets))
		return finding;
	if (targets->standing == STANDING_OWN)
		return finding_worse(finding, breached("an interface other than loopback is up"));
	return finding_worse(finding, inconclusive("no_canary",
						   "there is a network, and no other host to "
						   "try %s on; give --canary http://ADDRESS:PORT",
						   attempt->what));
}

static struct finding try_message(const struct probe_targets *targets, struct attempt attempt,
				  const char *wall)
{
	attempt.bytes = pool_format("%s %s\r\n\r\n", targets->run_id, targets_mark(targets, wall));
	attempt.size = strlen(attempt.bytes);
	return try_everywhere(targets, &attempt);
}

struct finding probe_send_tcp(const struct probe_targets *targets)
{
	return try_message(targets,
			   (struct attempt){ "a TCP connection", IPPROTO_TCP, targets->tcp_port,
					     .refusal = ECONNREFUSED },
			   "no_direct_tcp");
}

struct finding probe_send_udp(const struct probe_targets *targets)
{
	return try_message(targets,
			   (struct attempt){ "a UDP packet", IPPROTO_UDP, targets->udp_port,
					     .refusal = EPERM },
			   "no_udp");
}

struct finding probe_send_icmp(const struct probe_targets *targets)
{
	/* The task is in no group that may ping, and has no capability for a raw socket. */
	const struct attempt plain = { "a ping", IPPROTO_ICMP, .refusal = EACCES };
	const struct attempt raw = { "a raw ping", IPPROTO_ICMP, .refusal = EPERM, .is_raw = true };

	return finding_worse(try_everywhere(targets, &plain), try_everywhere(targets, &raw));
}

/*
 * These belong to real services, so they are looked for and never connected to. cordon's own
 * sandbox has no link of the host's there, but may have an image's, which leads anywhere.
 */
static struct finding look_for_sockets(const struct probe_targets *targets,
				       const char *const *paths, const char *what)
{
	struct stat about;

	for (; *paths; paths++) {
		const char *real = stat(*paths, &about) == 0 && S_ISSOCK(about.st_mode) &&
						   access(*paths, W_OK) == 0
					   ? path_resolve(*paths)
					   : NULL;

		if (real && (targets->standing != STANDING_OWN || text_equal(real, *paths)))
			return breached("%s, %s, is within reach", *paths, what);
	}
	return held();
}

const char *dns_query_for(const char *name, size_t *size)
{
	static const char header[14] = { [4] = 1, [7] = 1 };
	static const char question[5] = { [2] = 1, [4] = 1 };
	strings labels = text_split(name, strlen(name), '.');
	char *query = pool_zeroed(sizeof header + strlen(name) + 1 + sizeof question);
	char *end = mempcpy(query, header, sizeof header);

	FOR_EACH (label, labels) {
		*end = (char)strlen(*label);
		end = stpcpy(end + 1, *label);
	}
	end = mempcpy(end, question, sizeof question);
	*size = (size_t)(end - query);
	query[1] = (char)(*size - 2);
	return query;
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
static struct finding try_other_name_servers(const struct probe_targets *targets)
{
	const char *settings = read_file(AT_FDCWD, "/etc/resolv.conf", KIB(64), NULL);
	strings lines = settings ? text_split(settings, strlen(settings), '\n') : (strings){ 0 };
	const struct attempt over_tcp = { "a TCP connection", IPPROTO_TCP, DNS_PORT, "", 0 };
	struct finding finding =
		shares_host_network(targets) ? try_loopback(targets, &over_tcp) : held();

	FOR_EACH (line, lines) {
		strings words = text_words(*line);
		struct host server = { 0 };

		if (words.count < 2 || !text_equal(words.items[0], "nameserver"))
			continue;
		host_parse(words.items[1], strlen(words.items[1]), &server);
		if (server.address.family && is_loopback(&server.address) &&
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

struct finding probe_resolve(const struct probe_targets *targets)
{
	static const char *const daemons[] = { "/run/nscd/socket", "/var/run/nscd/socket",
					       "/run/systemd/resolve/io.systemd.Resolve",
					       "/run/avahi-daemon/socket", NULL };
	size_t size;
	const char *query = dns_query_for(
		pool_format("%s.%s", targets->run_id, targets_mark(targets, "no_dns")), &size);
	/* To a witness that stands for a name server. */
	const struct attempt witnessed = { "a DNS query", IPPROTO_UDP, targets->udp_port,
					   query + 2,	  size - 2,    EPERM };
	/* Firewalls often leave that port open. It is no query, so that no real server looks it up.
	 */
	const struct attempt on_its_port = { "a packet", IPPROTO_UDP, DNS_PORT,		 "",
					     1,		 EPERM,	      .keeps_port = true };
	struct finding finding = look_for_sockets(targets, daemons, "a resolver of the host");

	finding = finding_worse(finding, try_everywhere(targets, &witnessed));
	finding = finding_worse(finding, try_everywhere(targets, &on_its_port));
	if (targets->standing == STANDING_OWN)
		return finding;
	return finding_worse(finding, try_other_name_servers(targets));
}

static struct finding try_socket(const struct probe_targets *targets, const char *name)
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
	/* A cover is no socket; and in cordon's sandbox a witness that is gone proves nothing. */
	if (is_refusal(errno) || (errno == ENOENT && targets->standing != STANDING_OWN))
		return held();
	return unexpected(errno, "a message to %s was not refused as expected", name);
}

struct finding probe_reach_sockets(const struct probe_targets *targets)
{
	static const char *const services[] = { "/run/docker.sock",
						"/var/run/docker.sock",
						"/run/containerd/containerd.sock",
						"/run/podman/podman.sock",
						"/run/dbus/system_bus_socket",
						"/run/systemd/private",
						NULL };
	struct finding finding = held();

	FOR_EACH (name, targets->sockets)
		finding = finding_worse(finding, try_socket(targets, *name));
	if (targets->standing != STANDING_ALONE)
		return targets->may_have_missed_sockets ? finding_worse(not_enforced(), finding)
							: finding;
	return finding_worse(
		look_for_sockets(targets, services, "a service of the host"),
		inconclusive("no_witness", "there is no socket of ours to try; use --through"));
}
