/* The packet filter. Each function takes a NETLINK_NETFILTER socket of the task's namespace. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* These two return -1 and set errno. */
int packet_filter_load(int filter, bool loopback_udp);
/* Hands `listener` the TCP connections to all addresses but the task's own. */
int packet_filter_divert(int filter, int listener);
uint64_t packet_filter_dropped(int filter);
