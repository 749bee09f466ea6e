#include "netns/loopback.h"

#include "base/cleanup.h"
#include "base/inner.h"

#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>

/* In every network namespace. */
enum { LOOPBACK_INDEX = 1 };

#define autofreesocket __attribute__((cleanup(free_socket)))

static void free_socket(struct nl_sock **netlink)
{
	nl_socket_free(*netlink);
}

struct attribute {
	int type;
	const void *bytes;
	int size; /* 0 ends a list */
};

/* These return libnl's error numbers. */
static int request(struct nl_sock *netlink, int type, void *header, size_t size,
		   const struct attribute *attributes)
{
	struct nl_msg *message =
		nlmsg_alloc_simple(type, type == RTM_NEWLINK ? 0 : NLM_F_CREATE | NLM_F_REPLACE);
	int result = message ? nlmsg_append(message, header, size, NLMSG_ALIGNTO) : -NLE_NOMEM;

	for (; result >= 0 && attributes && attributes->size; attributes++)
		result = nla_put(message, attributes->type, attributes->size, attributes->bytes);
	if (result >= 0)
		return nl_send_sync(netlink, message);
	nlmsg_free(message);
	return result;
}

int loopback_raise(struct error *err)
{
	autofreesocket struct nl_sock *netlink = nl_socket_alloc();
	const struct address own = INNER_ADDRESS;
	struct ifinfomsg up = { .ifi_index = LOOPBACK_INDEX,
				.ifi_flags = IFF_UP,
				.ifi_change = IFF_UP };
	/* On loopback, an address makes its whole range local. */
	struct ifaddrmsg range = { AF_INET, SYNTHETIC_PREFIX, .ifa_index = LOOPBACK_INDEX };
	int result = netlink ? nl_connect(netlink, NETLINK_ROUTE) : -NLE_NOMEM;

	if (result >= 0)
		result = request(netlink, RTM_NEWLINK, &up, sizeof up, NULL);
	if (result >= 0)
		result = request(netlink, RTM_NEWADDR, &range, sizeof range,
				 (struct attribute[]){ { IFA_LOCAL, own.bytes, 4 }, { 0 } });
	if (result < 0)
		return fail(err, "cannot bring loopback up: %s", nl_geterror(result));

	int routes = fcntl(nl_socket_get_fd(netlink), F_DUPFD_CLOEXEC, 0);

	return routes < 0 ? fail_errno(err, "cannot keep a netlink socket") : routes;
}

static int add_route(struct nl_sock *netlink, const struct rule *rule)
{
	const struct address own = INNER_ADDRESS;
	const int loopback = LOOPBACK_INDEX;
	struct address network = rule->host.address;
	bool ipv4 = network.family == AF_INET;
	struct rtmsg route = { .rtm_family = (uint8_t)network.family,
			       .rtm_dst_len = (uint8_t)rule->prefix,
			       .rtm_table = RT_TABLE_LOCAL,
			       .rtm_protocol = RTPROT_STATIC,
			       .rtm_scope = RT_SCOPE_HOST,
			       .rtm_type = RTN_LOCAL };

	for (int bit = rule->prefix; bit < address_bits(&network); bit++)
		network.bytes[bit / 8] &= (uint8_t) ~(0x80 >> bit % 8);

	/* From the task's own address, as answers to any other would be diverted too. */
	int result = request(netlink, RTM_NEWROUTE, &route, sizeof route,
			     (struct attribute[]){ { RTA_DST, network.bytes, ipv4 ? 4 : 16 },
						   { RTA_OIF, &loopback, sizeof loopback },
						   { RTA_PREFSRC, own.bytes, ipv4 ? 4 : 0 },
						   { 0 } });

	/* Where IPv6 is switched off, such an address is left to the HTTP proxy. */
	return ipv4 ? result : 0;
}

static int adopt(struct nl_sock **netlink, int routes)
{
	autoclose int copy = fcntl(routes, F_DUPFD_CLOEXEC, 0);

	*netlink = nl_socket_alloc();

	int result = *netlink ? nl_socket_set_fd(*netlink, NETLINK_ROUTE, copy) : -NLE_NOMEM;

	if (result >= 0)
		take_fd(&copy);
	return result;
}

int loopback_route(int routes, rule_list rules, struct error *err)
{
	autofreesocket struct nl_sock *netlink = NULL;

	FOR_EACH (rule, rules) {
		/* The task's own loopback stays its own. */
		if (rule->kind != RULE_NETWORK ||
		    (host_is_loopback(&rule->host) &&
		     rule->prefix >= (rule->host.address.family == AF_INET ? 8 : 128)))
			continue;

		int result = netlink ? 0 : adopt(&netlink, routes);

		if (result >= 0)
			result = add_route(netlink, rule);
		if (result < 0)
			return fail(err, "cannot route %s to the proxy: %s", rule->text,
				    nl_geterror(result));
	}
	return 0;
}
