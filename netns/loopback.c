#include "netns/netns.h"

#include "core/host.h"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netlink/netlink.h>

/* In every network namespace. */
enum { LOOPBACK_INDEX = 1 };

static void free_socket(struct nl_sock **netlink)
{
	nl_socket_free(*netlink);
}

int loopback_raise(struct error *err)
{
	__attribute__((cleanup(free_socket))) struct nl_sock *netlink = nl_socket_alloc();
	struct ifinfomsg up = { .ifi_index = LOOPBACK_INDEX,
				.ifi_flags = IFF_UP,
				.ifi_change = IFF_UP };
	int result = netlink ? nl_connect(netlink, NETLINK_ROUTE) : -NLE_NOMEM;

	if (result >= 0)
		result = nl_send_simple(netlink, RTM_NEWLINK, 0, &up, sizeof up);
	if (result >= 0)
		result = nl_wait_for_ack(netlink);
	return result < 0 ? fail(err, "cannot bring loopback up: %s", nl_geterror(result)) : 0;
}

int loopback_listen(unsigned short port, struct error *err)
{
	int listener = address_open_port(&address_loopback, SOCK_STREAM, &port);

	return listener < 0 ? fail_errno(err, "cannot listen on loopback") : listener;
}
