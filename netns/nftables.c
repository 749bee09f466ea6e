#include "netns/nftables.h"

#include <arpa/inet.h>
#include <endian.h>
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <stdalign.h>
#include <string.h>

#define TABLE "cordon"

struct batch {
	alignas(struct nlmsghdr) char bytes[8192];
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

static struct nlmsghdr *next_command(struct batch *batch, uint8_t command, uint16_t flags)
{
	struct nlmsghdr *message =
		next_message(batch, (uint16_t)(NFNL_SUBSYS_NFTABLES << 8 | command), NFPROTO_INET);

	message->nlmsg_flags |= flags;
	return message;
}

static void put_number(struct nlmsghdr *message, uint16_t type, uint32_t number)
{
	mnl_attr_put_u32(message, type, htonl(number));
}

static void put_value(struct nlmsghdr *message, uint16_t type, const void *bytes, size_t size)
{
	struct nlattr *value = mnl_attr_nest_start(message, type);

	mnl_attr_put(message, NFTA_DATA_VALUE, size, bytes);
	mnl_attr_nest_end(message, value);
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

static void put_match(struct nlmsghdr *rule, const struct nft_match *match)
{
	bool meta = match->what == NFT_FAMILY || match->what == NFT_PROTOCOL;
	struct expression load = expression_open(rule, meta ? "meta" : "payload");

	if (meta) {
		put_number(rule, NFTA_META_KEY,
			   match->what == NFT_FAMILY ? NFT_META_NFPROTO : NFT_META_L4PROTO);
		put_number(rule, NFTA_META_DREG, NFT_REG_1);
	} else {
		put_number(rule, NFTA_PAYLOAD_BASE,
			   match->what == NFT_NETWORK_BYTES ? NFT_PAYLOAD_NETWORK_HEADER
							    : NFT_PAYLOAD_TRANSPORT_HEADER);
		put_number(rule, NFTA_PAYLOAD_OFFSET, match->offset);
		put_number(rule, NFTA_PAYLOAD_LEN, match->size);
		put_number(rule, NFTA_PAYLOAD_DREG, NFT_REG_1);
	}
	expression_close(rule, load);

	struct expression compare = expression_open(rule, "cmp");

	put_number(rule, NFTA_CMP_SREG, NFT_REG_1);
	put_number(rule, NFTA_CMP_OP, match->negated ? NFT_CMP_NEQ : NFT_CMP_EQ);
	put_value(rule, NFTA_CMP_DATA, match->value, match->size);
	expression_close(rule, compare);
}

static void put_verdict(struct nlmsghdr *rule, uint32_t verdict)
{
	struct expression immediate = expression_open(rule, "immediate");

	put_number(rule, NFTA_IMMEDIATE_DREG, NFT_REG_VERDICT);

	struct nlattr *data = mnl_attr_nest_start(rule, NFTA_IMMEDIATE_DATA);
	struct nlattr *inner = mnl_attr_nest_start(rule, NFTA_DATA_VERDICT);

	put_number(rule, NFTA_VERDICT_CODE, verdict);
	mnl_attr_nest_end(rule, inner);
	mnl_attr_nest_end(rule, data);
	expression_close(rule, immediate);
}

static void put_diversion(struct nlmsghdr *rule, uint16_t port)
{
	struct expression immediate = expression_open(rule, "immediate");

	put_number(rule, NFTA_IMMEDIATE_DREG, NFT_REG_1);
	put_value(rule, NFTA_IMMEDIATE_DATA, &(uint16_t){ htons(port) }, sizeof port);
	expression_close(rule, immediate);

	struct expression tproxy = expression_open(rule, "tproxy");

	put_number(rule, NFTA_TPROXY_FAMILY, NFPROTO_UNSPEC);
	put_number(rule, NFTA_TPROXY_REG_PORT, NFT_REG_1);
	expression_close(rule, tproxy);
}

static void add_rule(struct batch *batch, const char *chain, const struct nft_rule *rule)
{
	struct nlmsghdr *message =
		next_command(batch, NFT_MSG_NEWRULE, NLM_F_CREATE | NLM_F_APPEND);

	mnl_attr_put_strz(message, NFTA_RULE_TABLE, TABLE);
	mnl_attr_put_strz(message, NFTA_RULE_CHAIN, chain);

	struct nlattr *expressions = mnl_attr_nest_start(message, NFTA_RULE_EXPRESSIONS);

	for (const struct nft_match *match = rule->matches; match->what; match++)
		put_match(message, match);
	if (rule->action == NFT_COUNT_AND_DROP)
		expression_close(message, expression_open(message, "counter"));
	if (rule->action == NFT_DIVERT)
		put_diversion(message, rule->port);
	else
		put_verdict(message, rule->action == NFT_PASS ? NF_ACCEPT : NF_DROP);
	mnl_attr_nest_end(message, expressions);
}

static void add_chain(struct batch *batch, const struct nft_chain *chain)
{
	struct nlmsghdr *message = next_command(batch, NFT_MSG_NEWCHAIN, NLM_F_CREATE);

	mnl_attr_put_strz(message, NFTA_CHAIN_TABLE, TABLE);
	mnl_attr_put_strz(message, NFTA_CHAIN_NAME, chain->name);
	mnl_attr_put_strz(message, NFTA_CHAIN_TYPE, "filter");
	put_number(message, NFTA_CHAIN_POLICY, chain->policy);

	struct nlattr *hook = mnl_attr_nest_start(message, NFTA_CHAIN_HOOK);

	put_number(message, NFTA_HOOK_HOOKNUM, chain->hook);
	put_number(message, NFTA_HOOK_PRIORITY, 0);
	mnl_attr_nest_end(message, hook);
}

/* The kernel answers before send() returns. Every answer is read, and the first error kept. */
static int exchange(int netlink, struct batch *batch, mnl_cb_t take, void *context)
{
	int code = ENOMSG;
	ssize_t size;

	if (send(netlink, batch->bytes, batch->size + batch->message->nlmsg_len, 0) < 0)
		return -1;
	while ((size = recv(netlink, batch->bytes, sizeof batch->bytes, MSG_DONTWAIT)) > 0)
		if (code == ENOMSG || code == 0)
			code = mnl_cb_run(batch->bytes, (size_t)size, 0, 0, take, context) < 0
				       ? errno
				       : 0;
	errno = code;
	return code ? -1 : 0;
}

int nftables_add(int netlink, const struct nft_chain *chain)
{
	struct batch batch = { 0 };

	next_message(&batch, NFNL_MSG_BATCH_BEGIN, AF_UNSPEC);
	mnl_attr_put_strz(next_command(&batch, NFT_MSG_NEWTABLE, NLM_F_CREATE), NFTA_TABLE_NAME,
			  TABLE);
	add_chain(&batch, chain);
	for (const struct nft_rule *const *rules = chain->rules; *rules; rules++)
		for (const struct nft_rule *rule = *rules; rule->action; rule++)
			add_rule(&batch, chain->name, rule);
	/* Errors are reported in any case, so one acknowledgement speaks for all. */
	batch.message->nlmsg_flags |= NLM_F_ACK;
	next_message(&batch, NFNL_MSG_BATCH_END, AF_UNSPEC);
	return exchange(netlink, &batch, NULL, NULL);
}

static const struct nlattr *find_nested(const struct nlattr *nest, uint16_t type)
{
	const char *end = nest ? (const char *)nest + nest->nla_len : NULL;

	for (const struct nlattr *inner = nest ? mnl_attr_get_payload(nest) : NULL;
	     inner && mnl_attr_ok(inner, (int)(end - (const char *)inner));
	     inner = mnl_attr_next(inner))
		if (mnl_attr_get_type(inner) == type)
			return inner;
	return NULL;
}

/* A counter is the first expression of its rule. */
static int take_rule_attribute(const struct nlattr *attribute, void *total)
{
	const struct nlattr *first = mnl_attr_get_type(attribute) == NFTA_RULE_EXPRESSIONS
					     ? find_nested(attribute, NFTA_LIST_ELEM)
					     : NULL;
	const struct nlattr *name = find_nested(first, NFTA_EXPR_NAME);
	const struct nlattr *packets =
		find_nested(find_nested(first, NFTA_EXPR_DATA), NFTA_COUNTER_PACKETS);

	if (name && packets && strcmp(mnl_attr_get_str(name), "counter") == 0)
		*(uint64_t *)total += be64toh(mnl_attr_get_u64(packets));
	return MNL_CB_OK;
}

static int take_rule(const struct nlmsghdr *rule, void *total)
{
	return mnl_attr_parse(rule, sizeof(struct nfgenmsg), take_rule_attribute, total);
}

uint64_t nftables_count(int netlink)
{
	struct batch batch = { 0 };
	uint64_t total = 0;

	next_command(&batch, NFT_MSG_GETRULE, NLM_F_DUMP);
	exchange(netlink, &batch, take_rule, &total);
	return total;
}
