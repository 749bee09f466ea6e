/* A task's network as it looks from inside: the ports and addresses that cordon takes there. */
#pragma once

#include "base/host.h"

#define INNER_HOSTNAME "cordon"

enum {
	PROXY_PORT = 61080, /* above the range of ephemeral ports, and no well-known program's */
	DNS_PORT = 53,
};

/*
 * 198.18.0.0/15 is set aside for benchmarks, so no real host is in it. Its first address is the
 * task's own, and each of the others can stand for a name.
 */
enum { SYNTHETIC_PREFIX = 15 };
#define INNER_ADDRESS_BYTES 198, 18, 0, 1
#define INNER_ADDRESS ((struct address){ AF_INET, { INNER_ADDRESS_BYTES } })
#define FIRST_SYNTHETIC_ADDRESS ((struct address){ AF_INET, { 198, 18, 0, 2 } })

/* Names the reason in each response that the proxy makes itself. */
#define REFUSAL_HEADER "X-Cordon-Reason: "

/* Mode 0600, and judged by the uid on the host whatever the namespaces and capabilities. */
#define ROOTS_OWN_SETTING "/proc/sys/kernel/usermodehelper/bset"
