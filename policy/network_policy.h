/* The part of the policy that is about the network. */
#pragma once

#include "base/pool.h"
#include "policy/group.h"
#include "policy/upstream.h"

enum { PUBLICATIONS_MOST = 100 };

struct publication {
	struct address address; /* none for the host's loopback */
	uint16_t port;		/* 0 for a free one */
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
	bool publish_all; /* the ports that the image exposes */
	struct egress_rules rules;
	publication_list published;
	struct upstream upstream;
	group_members groups; /* for `cordon allow` too */
};

/* The values of --publish and of --host-port. */
int publication_parse(const char *value, struct publication *publication, struct error *err);
int inner_port_parse(const char *text, uint16_t *port, struct error *err);

/* For --publish-all: adds those of an image's ports, such as "80/tcp", that can be published. */
int network_policy_publish(struct network_policy *network, strings exposed, struct error *err);

struct policy;

/* Its lines of policy_describe(). */
strings network_policy_describe(const struct network_policy *network);
/* What is left of it once --network none has had its way, with the hosts that secrets allow. */
struct network_policy network_policy_in_effect(const struct policy *policy);
