/* As much of nftables' netlink protocol as the packet filter needs. All is in one table. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct nft_match {
	enum {
		NFT_NO_MATCH,
		NFT_FAMILY,
		NFT_PROTOCOL,
		NFT_NETWORK_BYTES,
		NFT_TRANSPORT_BYTES
	} what;
	uint8_t offset; /* in that header */
	uint8_t size;
	uint8_t value[16];
	bool negated;
};

struct nft_rule {
	enum { NFT_NO_RULE, NFT_PASS, NFT_COUNT_AND_DROP, NFT_DIVERT } action;
	struct nft_match matches[5];
	uint16_t port; /* of the listener to divert to */
};

struct nft_chain {
	const char *name;
	uint32_t hook;
	uint32_t policy;
	const struct nft_rule *rules[4]; /* tables that end with an empty row; then NULL */
};

/* In one transaction, on a NETLINK_NETFILTER socket. Returns -1 and sets errno. */
int nftables_add(int netlink, const struct nft_chain *chain);
/* The packets that have been counted, or 0 if that cannot be told. */
uint64_t nftables_count(int netlink);
