/*
 * The packet filter, sent to nftables as one transaction. In nft's own words:
 *
 *	table inet cordon {
 *		chain output {
 *			type filter hook output priority 0; policy drop;
 *			meta l4proto tcp accept
 *			counter drop
 *		}
 *	}
 *
 * A drop on output fails the sender's call with EPERM, so nothing waits for a time-out.
 */
#include "netns/netns.h"

#include <arpa/inet.h>
#include <libmnl/libmnl.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <stdalign.h>

#define TABLE "cordon"
#define CHAIN "output"

struct batch {
	alignas(struct nlmsghdr) char bytes[4096];
	size_t size;		  /* of the messages before the open one */
	struct nlmsghdr *message; /* the open one */
};

static struct nlmsghdr *next_message(struct batch *batch, uint16_t type, uint8_t family)
{
	if (batch->message)
		batch->size += batch->message->nlmsg_len;
	batch->message = mnl_nlmsg_put_header(batch->bytes + batch->size);
	batch->message->nlmsg_type = type;
	batch->message->nlmsg_flags = NLM_F_REQUEST;

	struct nfgenmsg *header = mnl_nlmsg_put_extra_header(batch->message, sizeof *header);

	*header = (struct nfgenmsg){ family, NFNETLINK_V0, htons(NFNL_SUBSYS_NFTABLES) };
	return batch->message;
}

static struct nlmsghdr *next_creation(struct batch *batch, uint8_t command)
{
	struct nlmsghdr *message =
		next_message(batch, (uint16_t)(NFNL_SUBSYS_NFTABLES << 8 | command), NFPROTO_INET);

	message->nlmsg_flags |= NLM_F_CREATE | NLM_F_APPEND;
	return message;
}

static void put_number(struct nlmsghdr *message, uint16_t type, uint32_t number)
{
	mnl_attr_put_u32(message, type, htonl(number));
}

struct expression {
	struct nlattr *element;
	struct nlattr *data;
};

static struct expression expression_open(struct nlmsghdr *rule, const char *name)
{
	struct nlattr *element = mnl_attr_nest_start(rule, NFTA_LIST_ELEM);

	mnl_attr_put_strz(rule, NFTA_EXPR_NAME, name);
	return (struct expression){ element, mnl_attr_nest_start(rule, NFTA_EXPR_DATA) };
}

static void expression_close(struct nlmsghdr *rule, struct expression expression)
{
	mnl_attr_nest_end(rule, expression.data);
	mnl_attr_nest_end(rule, expression.element);
}

static void match_protocol(struct nlmsghdr *rule, uint8_t protocol)
{
	struct expression load = expression_open(rule, "meta");

	put_number(rule, NFTA_META_KEY, NFT_META_L4PROTO);
	put_number(rule, NFTA_META_DREG, NFT_REG_1);
	expression_close(rule, load);

	struct expression compare = expression_open(rule, "cmp");

	put_number(rule, NFTA_CMP_SREG, NFT_REG_1);
	put_number(rule, NFTA_CMP_OP, NFT_CMP_EQ);

	struct nlattr *value = mnl_attr_nest_start(rule, NFTA_CMP_DATA);

	mnl_attr_put_u8(rule, NFTA_DATA_VALUE, protocol);
	mnl_attr_nest_end(rule, value);
	expression_close(rule, compare);
}

static struct nlattr *rule_open(struct batch *batch)
{
	struct nlmsghdr *rule = next_creation(batch, NFT_MSG_NEWRULE);

	mnl_attr_put_strz(rule, NFTA_RULE_TABLE, TABLE);
	mnl_attr_put_strz(rule, NFTA_RULE_CHAIN, CHAIN);
	return mnl_attr_nest_start(rule, NFTA_RULE_EXPRESSIONS);
}

static void rule_close(struct nlmsghdr *rule, struct nlattr *expressions, uint32_t verdict)
{
	struct expression immediate = expression_open(rule, "immediate");

	put_number(rule, NFTA_IMMEDIATE_DREG, NFT_REG_VERDICT);

	struct nlattr *data = mnl_attr_nest_start(rule, NFTA_IMMEDIATE_DATA);
	struct nlattr *inner = mnl_attr_nest_start(rule, NFTA_DATA_VERDICT);

	put_number(rule, NFTA_VERDICT_CODE, verdict);
	mnl_attr_nest_end(rule, inner);
	mnl_attr_nest_end(rule, data);
	expression_close(rule, immediate);
	mnl_attr_nest_end(rule, expressions);
}

static void add_chain(struct batch *batch)
{
	struct nlmsghdr *chain = next_creation(batch, NFT_MSG_NEWCHAIN);

	mnl_attr_put_strz(chain, NFTA_CHAIN_TABLE, TABLE);
	mnl_attr_put_strz(chain, NFTA_CHAIN_NAME, CHAIN);
	mnl_attr_put_strz(chain, NFTA_CHAIN_TYPE, "filter");
	put_number(chain, NFTA_CHAIN_POLICY, NF_DROP);

	struct nlattr *hook = mnl_attr_nest_start(chain, NFTA_CHAIN_HOOK);

	put_number(chain, NFTA_HOOK_HOOKNUM, NF_INET_LOCAL_OUT);
	put_number(chain, NFTA_HOOK_PRIORITY, 0);
	mnl_attr_nest_end(chain, hook);
}

static void compose(struct batch *batch)
{
	struct nlattr *rule;

	next_message(batch, NFNL_MSG_BATCH_BEGIN, AF_UNSPEC);
	mnl_attr_put_strz(next_creation(batch, NFT_MSG_NEWTABLE), NFTA_TABLE_NAME, TABLE);
	add_chain(batch);

	rule = rule_open(batch);
	match_protocol(batch->message, IPPROTO_TCP);
	rule_close(batch->message, rule, NF_ACCEPT);

	rule = rule_open(batch);
	expression_close(batch->message, expression_open(batch->message, "counter"));
	rule_close(batch->message, rule, NF_DROP);

	/* Errors are reported first and in any case, so one acknowledgement speaks for all. */
	batch->message->nlmsg_flags |= NLM_F_ACK;
	next_message(batch, NFNL_MSG_BATCH_END, AF_UNSPEC);
	batch->size += batch->message->nlmsg_len;
}

static void close_socket(struct mnl_socket **netlink)
{
	if (*netlink)
		mnl_socket_close(*netlink);
}

int packet_filter_load(struct error *err)
{
	__attribute__((cleanup(close_socket))) struct mnl_socket *netlink =
		mnl_socket_open2(NETLINK_NETFILTER, SOCK_CLOEXEC);
	struct batch batch = { 0 };
	ssize_t answer = -1;

	compose(&batch);
	if (netlink && mnl_socket_sendto(netlink, batch.bytes, batch.size) >= 0)
		answer = mnl_socket_recvfrom(netlink, batch.bytes, sizeof batch.bytes);
	if (answer >= 0 && mnl_cb_run(batch.bytes, (size_t)answer, 0, 0, NULL, NULL) >= 0)
		return 0;
	error_set(err, STATUS_FAILED, errno, "cannot load the packet filter");
	return fail_advising(err, "the kernel needs nftables: try 'sudo modprobe nf_tables'");
}
