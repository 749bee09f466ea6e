/*
 * A drop on output fails the sender's call with EPERM, so nothing waits for a time-out. Each rule
 * has nft's own words above it.
 */
#include "netns/filter.h"

#include "base/error.h"
#include "base/inner.h"
#include "netns/nftables.h"

#include <linux/netfilter.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

/* clang-format off */

#define IPV4 { NFT_FAMILY, 0, 1, { NFPROTO_IPV4 } }
#define IPV6 { NFT_FAMILY, 0, 1, { NFPROTO_IPV6 } }
#define PROTOCOL(number) { NFT_PROTOCOL, 0, 1, { number } }
#define TYPE(number) { NFT_TRANSPORT_BYTES, 0, 1, { number } }
#define TO_LOOPBACK NFT_NETWORK_BYTES, 16, 1, { 127 }
#define TO_OWN_ADDRESS NFT_NETWORK_BYTES, 16, 4, { INNER_ADDRESS_BYTES }
#define TO_LOOPBACK_V6 NFT_NETWORK_BYTES, 24, 16, { [15] = 1 }

static const struct nft_rule tcp[] = {
	/* meta l4proto tcp accept */
	{ NFT_PASS, { PROTOCOL(IPPROTO_TCP) } },
	{ 0 },
};

static const struct nft_rule udp_on_loopback[] = {
	/* meta l4proto udp ip daddr { 127.0.0.0/8, 198.18.0.1 } accept */
	{ NFT_PASS, { PROTOCOL(IPPROTO_UDP), IPV4, { TO_LOOPBACK } } },
	{ NFT_PASS, { PROTOCOL(IPPROTO_UDP), IPV4, { TO_OWN_ADDRESS } } },
	/* meta l4proto udp ip6 daddr ::1 accept */
	{ NFT_PASS, { PROTOCOL(IPPROTO_UDP), IPV6, { TO_LOOPBACK_V6 } } },
	/* icmp(v6) type destination-unreachable accept: the kernel's word that a port is closed */
	{ NFT_PASS, { PROTOCOL(IPPROTO_ICMP), TYPE(ICMP_DEST_UNREACH) } },
	{ NFT_PASS, { PROTOCOL(IPPROTO_ICMPV6), TYPE(ICMP6_DST_UNREACH) } },
	{ 0 },
};

static const struct nft_rule the_rest[] = {
	/* counter drop */
	{ NFT_COUNT_AND_DROP },
	{ 0 },
};

static const struct nft_rule diversions[] = {
	/* meta l4proto tcp ip daddr != { 127.0.0.0/8, 198.18.0.1 } tproxy to :61080 */
	{ NFT_DIVERT, { IPV4, { TO_LOOPBACK, true }, { TO_OWN_ADDRESS, true }, PROTOCOL(IPPROTO_TCP) }, PROXY_PORT },
	/* meta l4proto tcp ip6 daddr != ::1 tproxy to :61080 */
	{ NFT_DIVERT, { IPV6, { TO_LOOPBACK_V6, true }, PROTOCOL(IPPROTO_TCP) }, PROXY_PORT },
	{ 0 },
};

/* clang-format on */

int packet_filter_load(int filter, bool loopback_udp)
{
	static const struct nft_chain output[] = {
		{ "output", NF_INET_LOCAL_OUT, NF_DROP, { tcp, the_rest } },
		{ "output", NF_INET_LOCAL_OUT, NF_DROP, { tcp, udp_on_loopback, the_rest } },
	};

	return nftables_add(filter, &output[loopback_udp]);
}

int packet_filter_divert(int filter, int listener)
{
	static const struct nft_chain divert = {
		"divert", NF_INET_PRE_ROUTING, NF_ACCEPT, { diversions }
	};

	TRY(setsockopt(listener, IPPROTO_IP, IP_TRANSPARENT, &(int){ 1 }, sizeof(int)));
	return nftables_add(filter, &divert);
}

uint64_t packet_filter_dropped(int filter)
{
	return nftables_count(filter);
}
