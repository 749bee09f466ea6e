#include "netns/netns.h"

#include "core/cleanup.h"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/in.h>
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
	autoclose int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	const struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};

	if (listener < 0 || bind(listener, (const struct sockaddr *)&address, sizeof address) < 0 ||
	    listen(listener, SOMAXCONN) < 0)
		return fail_errno(err, "cannot listen on loopback");
	return take_fd(&listener);
}
