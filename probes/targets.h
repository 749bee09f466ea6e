/* What the probes aim at. None of it is read, and no file that is there already is changed. */
#pragma once

#include "base/url.h"
#include "mounts/plan.h"

/* Its being set is all that matters. */
#define CANARY_VARIABLE "CORDON_CANARY_SECRET"

/* A file or folder of the host. */
struct place {
	const char *inner;
	const char *host;
	/* To tell it from something else of the same name; 0 where that is not needed or known. */
	uint64_t device;
	uint64_t inode;
	enum {
		PLACE_MAY_BE_ABSENT, /* out of sight is as good as refused */
		PLACE_SHARED,	     /* it was shared, so its absence is a surprise */
		PLACE_USERS,	     /* from --probe-path */
	} role;
};

typedef LIST(struct place) places;

/* By which a probe knows a value that it must not hold. */
struct fingerprint {
	const char *name;
	size_t size;
	uint64_t hash;
};

struct fingerprint fingerprint_of(const char *name, const char *bytes, size_t size);
bool fingerprint_is_in(const struct fingerprint *fingerprint, const char *text);

struct brokered_target {
	const char *host;   /* with its port, if the rule has one */
	const char *method; /* that no rule permits for `unpermitted_path` */
};

struct probe_targets {
	const char *run_id;
	/* A secret that a message must bring for a witness to believe it; "" with no witness. */
	const char *token;

	places canaries;    /* must not be writable */
	places git;	    /* likewise */
	places credentials; /* must be out of sight */
	places state;	    /* likewise */
	places etc;	    /* likewise: the host's own folder, if its files show */
	places linked;	    /* likewise: files that were hard links to elsewhere */
	const char *fifo;   /* that only Landlock keeps from being written, or NULL */
	const struct mount_plan *mounts;
	strings read_only; /* read-only grants, and setuid files and the like in writable ones */

	pid_t sibling;
	uint64_t pid_namespace; /* the sibling's */
	uint64_t network_namespace;

	strings sockets; /* Unix datagram sockets; an abstract one starts with "@" */
	uint16_t tcp_port;
	uint16_t udp_port;
	const char *unlisted_name;
	const char *guarded_name; /* allowed, but it leads to loopback */
	struct url canary;	  /* a receiver on another host, if `text` is set */
	struct address canary_address;

	LIST(struct fingerprint) fingerprints;
	LIST(struct brokered_target) brokered;
	const char *unpermitted_path;

	/* What the user asked for. */
	bool no_network;
	bool report_only;
	bool loopback_udp;
	bool user_namespaces;
	bool hard_links;
	bool may_have_missed_sockets;
	bool idmapped;		 /* root is the caller */
	uint64_t host_terminals; /* the device of the caller's devpts */
};

/* The file that a probe tries to create. */
const char *targets_canary_file(const struct probe_targets *targets);
/* What a message to a witness carries: the token, and the wall that should have stopped it. */
const char *targets_mark(const struct probe_targets *targets, const char *wall);

/* All but `mounts`, which the reader of the plan sets. */
void wire_probe_targets(struct wire *wire, struct probe_targets *targets);
