/* The part of the policy that is about the network, and the handlers of its options. */
#pragma once

#include "common/options.h"
#include "policy/group.h"
#include "policy/upstream.h"

enum { HOST_PORTS_MOST = 100, PUBLICATIONS_MOST = 100 };

struct publication {
	struct address address; /* none for the host's loopback */
	uint16_t port;
	uint16_t inner_port;
};

typedef LIST(struct publication) publication_list;

/* An option that named a group, and takes in the hosts that join it later. */
struct group_use {
	const char *group;
	const struct option *option;
};

struct network_policy {
	bool none;
	bool loopback_udp;
	struct egress_rules rules;
	publication_list published;
	struct upstream upstream;
	group_members groups; /* for `cordon allow` too */
};

/* Their settings are a struct policy_parser. */
option_handler network_take_rule, network_take_group, network_take_pin, network_take_publication,
	network_take_host_port, network_take_exemption;
option_printer network_print_rule, network_print_pin, network_print_port, network_print_publication,
	network_print_upstream;
void network_describe_allowed(const void *settings, strings *lines);

int network_policy_check(const struct network_policy *network, struct error *err);
/* Its lines of policy_describe(). */
strings network_policy_describe(const struct network_policy *network);
/* What is left of it once --network none has had its way. */
struct network_policy network_policy_in_effect(const struct network_policy *network);
