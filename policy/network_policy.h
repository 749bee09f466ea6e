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

/* An option that named a group, and takes in the hosts that join it later. */
struct group_use {
	const char *group;
	const struct option *option;
};

struct network_policy {
	bool none;
	bool loopback_udp;
	struct egress_rules rules;
	LIST(struct publication) published;
	struct upstream upstream;
	group_members groups; /* for `cordon allow` too */
};

/* The option's field is a struct network_policy. */
option_handler network_take_rule, network_take_group, network_take_pin, network_take_egress,
	network_take_kind, network_take_publication, network_take_host_port, network_take_upstream,
	network_take_exemption;

/* Gives a copy that was made by assignment lists of its own. */
void network_policy_unshare(struct network_policy *network);
int network_policy_check(const struct network_policy *network, struct error *err);
/* Appends its lines of policy_describe(). They hold no password. */
void network_policy_describe(const struct network_policy *network, strings *lines);
/* What is left of it once --network none has had its way. */
struct network_policy network_policy_in_effect(const struct network_policy *network);
