#include "netns/netns.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/files.h"
#include "base/inner.h"
#include "netns/filter.h"
#include "netns/loopback.h"

#include <linux/netlink.h>

enum { ROUTES, FILTER, LISTENERS };

struct parts {
	int fds[CHANNEL_DESCRIPTORS_MOST];
	size_t count;
};

static void close_parts(struct parts *parts)
{
	while (parts->count)
		close_fd(&parts->fds[--parts->count]);
}

static int keep(struct parts *parts, int fd)
{
	if (fd >= 0)
		parts->fds[parts->count++] = fd;
	return fd;
}

static int listen_on(struct parts *parts, struct address address, uint16_t port)
{
	return keep(parts, address_open_port(&address, SOCK_STREAM, &port));
}

static int open_listeners(const struct network_plan *plan, struct parts *parts)
{
	/* On every address, as all that the filter diverts comes here. */
	TRY(listen_on(parts, (struct address){ 0 }, PROXY_PORT));
	TRY(listen_on(parts, address_loopback, DNS_PORT));
	FOR_EACH (port, plan->host_ports) {
		TRY(listen_on(parts, address_loopback, *port));
		listen_on(parts, address_loopback_v6, *port);
	}
	return 0;
}

int netns_build(const struct network_plan *plan, int handover, struct error *err)
{
	__attribute__((cleanup(close_parts))) struct parts parts = { 0 };

	TRY(keep(&parts, loopback_raise(err)));
	if (keep(&parts, socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_NETFILTER)) < 0 ||
	    packet_filter_load(parts.fds[FILTER], plan->loopback_udp) < 0) {
		error_set(err, STATUS_FAILED, errno, "cannot load the packet filter");
		return fail_advising(err,
				     "the kernel needs nftables: try 'sudo modprobe nf_tables'");
	}
	/* Loopback needs no pacing, and where the host's default is BBR it costs a third of the
	 * speed. */
	if (plan->proxied)
		write_setting("/proc/sys/net/ipv4/tcp_congestion_control", "reno");
	/*
	 * A closed connection keeps its port for a minute, and connect() crawls once half of the
	 * ports are taken. That wait is for stray packets, of which loopback has none.
	 */
	write_setting("/proc/sys/net/ipv4/tcp_max_tw_buckets", "4096");
	if (plan->proxied && open_listeners(plan, &parts) < 0)
		return fail_errno(err, "cannot listen on loopback");
	if (plan->low_ports &&
	    write_setting("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0") < 0)
		return fail_errno(err, "cannot let the task listen on a port below 1024");
	if (handover >= 0 && channel_send_fds(handover, parts.fds, parts.count) < 0)
		return fail_errno(err, "cannot hand the task's network to the supervisor");
	return 0;
}

int netns_take_over(int handover, struct netns *netns, struct error *err)
{
	int fds[CHANNEL_DESCRIPTORS_MOST];
	int count = channel_receive_fds(handover, fds, COUNT(fds));

	if (count < LISTENERS)
		return fail_errno(err, "cannot take over the task's network");
	*netns = (struct netns){ fds[ROUTES], fds[FILTER] };
	for (int i = LISTENERS; i < count; i++)
		APPEND(netns->listeners, fds[i]);
	return 0;
}

void netns_offer_sockets(int handover)
{
	channel_send(handover, "", 1);
}

int netns_take_offer(int handover)
{
	char offer;

	return channel_receive(handover, &offer, 1);
}

int netns_lend_socket(int handover)
{
	int family;

	TRY(channel_receive(handover, &family, sizeof family));

	autoclose int fd = socket(family == AF_INET6 ? AF_INET6 : AF_INET,
				  SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, IPPROTO_TCP);

	TRY(channel_send_fds(handover, &fd, fd >= 0));
	/* The borrower waits for this: epoll forgets a socket only when its last copy is closed. */
	close_fd(&fd);
	netns_offer_sockets(handover);
	return 0;
}

int netns_borrow_socket(int handover, int family)
{
	autoclose int fd = -1;

	TRY(channel_send(handover, &family, sizeof family));

	int code = channel_receive_fds(handover, &fd, 1) < 0 ? errno : EAFNOSUPPORT;

	TRY(netns_take_offer(handover));
	errno = code;
	return take_fd(&fd);
}
