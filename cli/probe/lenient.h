/*
 * The probes for a sandbox that is not cordon's. They make the attempts of probes/, but know no
 * plan and no wall's own refusal, so any refusal counts as held.
 */
#pragma once

#include "probes/probe.h"

struct foreign_targets {
	struct probe_targets common;
	bool alone;			/* there is no witness outside */
	strings writable;		/* where writable mounts are intended */
	LIST(struct address) addresses; /* where the witnesses listen, besides loopback */
};

typedef struct finding lenient_probe(const struct foreign_targets *targets);

/* The wall's own probe, unless it has a lenient one. */
struct finding probe_leniently(const struct wall *wall, const struct foreign_targets *targets);
/* Held, if it is inconclusive only because of the errno `code`. */
struct finding finding_excuse(struct finding finding, int code);

/* lenient_network.c */
lenient_probe lenient_reach_sockets, lenient_send_tcp, lenient_send_udp, lenient_send_icmp,
	lenient_resolve, lenient_reach_canary, lenient_reach_guarded;
